// The SVG drawing: the whole memory as Python laid it out, or a result laid out for itself.
// Labels keep a readable size at any zoom, so those that would collide, least important first,
// shrink to dots.
import { arrange } from "./arrange.js";
import { Router } from "./routes.js";
import { LABEL_SIZE, NAME_SIZE, Space, TITLE_SIZE, curve, html, outline, plural, svg, textWidth } from "./shapes.js";

// Labels are drawn between these scales, whatever the zoom.
const [SMALLEST_SCALE, LARGEST_SCALE] = [1.15, 1.45];
// With more nodes than this in view, lines are thinner and have no arrowheads.
const CROWD = 300;
// A result with more linked nodes or lines than this is set in rows, and its lines wait to be asked for.
const [MOST_LINKED, MOST_LINES] = [150, 250];
// From this zoom on, a name that was shortened for a crowded result may be whole again.
const ROOMY_ZOOM = 1.25;
const DOT_RADIUS = 3.2;
// Where along its edge a label may sit, best first, and the pixels of line that it leaves at each end.
const [LABEL_STOPS, BESIDE_LABEL] = [[0.5, 0.38, 0.62], 14];
// How far to the right and up a topic's title may move, best first.
const TITLE_SHIFTS = [0, 12, 24, 36].flatMap((shift) => [0, 2, 4, 6, 8, 10, 12].map((lift) => [shift, lift]));
const MOST_EDGE_LABELS = 80;
const MOST_BACKDROP_EDGES = 8000;
// A memory too large to draw whole gets this many more nodes for each result, in rows to its right.
const [MOST_ADDED, ADDED_PER_ROW, ADDED_WIDTH, ADDED_HEIGHT] = [200, 6, 170, 60];
const RANK = { hit: 0, hub: 0, folded: 0, outside: 1, missing: 1, entity: 1, faded: 3 };

// The rule of `Scene.with_usual_type`.
function usualType(edges, { share, least }) {
  for (const [kind, { length }] of Map.groupBy(edges, (edge) => edge.kind)) {
    const remark = `${length.toLocaleString("en")} of ${plural(edges.length, "relation")} are "${kind}"`;
    if (kind && length >= Math.max(least, share * edges.length)) return { kind, remark };
  }
}

// The relations of a folded fan become one line for each direction.
function bundled(edges, foldOf) {
  const end = (index) => foldOf.get(index)?.index ?? index;
  const isFolded = ({ source, target }) => foldOf.has(source) || foldOf.has(target);
  const bundles = Map.groupBy(edges.filter(isFolded), ({ source, target }) => `${end(source)} ${end(target)}`);
  const lines = [...bundles.values()].map(([{ source, target, role }, ...rest]) => {
    const label = plural(rest.length + 1, "relation");
    const bend = bundles.has(`${end(target)} ${end(source)}`) ? 12 : 0;
    return { source: end(source), target: end(target), role, bend, label, kind: label };
  });
  return [...lines, ...edges.filter((edge) => !isFolded(edge))];
}

export class Canvas {
  selected = null;
  pointed = null;
  added = 0;
  // The hits whose fans the reader has opened, and the node that stands for each hit's fan.
  unfolded = new Set();
  folds = new Map();
  // The path of each line that is drawn.
  routes = new Map();
  // What `arrange` gave for the result, if it is laid out for itself.
  plan = null;
  // The size of the drawing. It is kept, since measuring makes the browser lay the page out.
  size = [0, 0];
  camera = { x: 0, y: 0, zoom: 1 };
  layers = {
    topics: svg("g", { class: "mk-topics" }),
    edges: svg("g", { class: "mk-all-edges" }),
    labels: svg("g", { class: "mk-labels" }),
    lit: svg("g", { class: "mk-lit" }),
    nodes: svg("g"),
    titles: svg("g", { class: "mk-titles" }),
  };
  world = svg("g", {}, ...Object.values(this.layers));
  element = svg("svg", { class: "mk-canvas", tabindex: 0, role: "application" }, this.world);
  // A large result makes the canvas taller than this, which then scrolls.
  window = html("div", { class: "mk-window", tabindex: -1 }, this.element);

  constructor(drawing) {
    this.drawing = drawing;
    this.nodes = drawing.nodes.map((node, index) => ({ ...node, index, allEdges: [] }));
    this.edges = drawing.edges.map((edge, index) => ({ ...edge, index }));
    for (const edge of this.edges) {
      for (const end of new Set([edge.source, edge.target])) this.nodes[end].allEdges.push(edge);
    }
    this.drawn = [];
    for (const node of this.nodes) if ("x" in node) this.#draw(node);
    const frame = ({ title, ...box }) => svg("rect", { ...box, rx: 8 });
    this.layers.topics.append(...drawing.panels.map(frame));
  }

  setAnswer(answer) {
    const { roles, now } = (this.answer = answer);
    this.selected = now.selected;
    const absent = new Set(answer.absent);
    for (const node of this.nodes) {
      if (node.role === "folded") continue;
      // Its relations on the day that is shown. A name that is defined nowhere exists only in those.
      node.edges = node.allEdges.filter(({ source, target }) => !absent.has(source) && !absent.has(target));
      node.exists = node.type === null ? node.edges.length > 0 : !absent.has(node.index);
      const plain = node.type === null ? "missing" : node.hub ? "hub" : "entity";
      node.role = roles ? (roles.nodes[node.index] ?? "faded") : plain;
      node.shown = node.exists && (!now.types.length || now.types.includes(node.type));
    }
    const wanted = [now.selected ?? [], answer.hits.map((hit) => hit.node), Object.keys(roles?.nodes ?? {})];
    for (const index of Object.keys(roles?.edges ?? {})) wanted.push([this.edges[index].source, this.edges[index].target]);
    const undrawn = new Set(wanted.flat().map((index) => this.nodes[index]).filter((node) => !node.element));
    for (const node of [...undrawn].slice(0, MOST_ADDED)) {
      node.x = this.drawing.width + ADDED_WIDTH * (1 + (this.added % ADDED_PER_ROW));
      node.y = ADDED_HEIGHT * Math.floor(this.added++ / ADDED_PER_ROW);
      this.#draw(node);
    }
    const foldOf = this.#fold();
    const ofResult = wanted.slice(1).flat().map((index) => foldOf.get(Number(index)) ?? this.nodes[index]);
    const isDrawn = (node) => node.shown && node.element;
    this.toArrange = [...new Set(ofResult)].filter(isDrawn);
    const edges = Object.entries(roles?.edges ?? {}).map(([index, role]) => ({ ...this.edges[index], role }));
    this.usual = usualType(edges, this.drawing.usual);
    const ends = ({ source, target }) => [source, target];
    this.lines = bundled(edges, foldOf).filter((line) => ends(line).every((end) => isDrawn(this.nodes[end])));
    this.isInRows = this.lines.length > MOST_LINES || new Set(this.lines.flatMap(ends)).size > MOST_LINKED;
  }

  // Show one node for each fan that is closed. Returns that node for the index of each member.
  #fold() {
    const { roles, now } = this.answer;
    const foldOf = new Map();
    for (const fold of this.folds.values()) fold.shown = false;
    for (const [key, fan] of Object.entries(now.types.length ? {} : (roles?.fans ?? {}))) {
      const hit = Number(key);
      if (fan.includes(now.selected)) this.unfolded.add(hit);
      if (this.unfolded.has(hit)) continue;
      const lines = [`${fan.length.toLocaleString("en")} outside`];
      const fold = this.folds.get(hit) ?? { index: this.nodes.length, role: "folded", hit, size: 1, x: 0, y: 0 };
      fold.element?.remove();
      this.drawn = this.drawn.filter((node) => node !== fold);
      const name = `${lines[0]}, which only ${this.nodes[hit].name} leads to. Click to show them.`;
      this.#draw(Object.assign(fold, { name, lines, brief: lines, shown: true, look: null }));
      this.folds.set(hit, (this.nodes[fold.index] = fold));
      for (const member of fan) foldOf.set(member, fold);
    }
    return foldOf;
  }

  // Put every node in its place, for this answer and this size of canvas. When a result has only
  // grown, its nodes keep their bearings.
  layOut(hasGrown = false) {
    const { element, toArrange } = this;
    const known = new Map((hasGrown && this.plan ? this.inFocus : []).map((node) => [node, { x: node.x, y: node.y }]));
    const ranked = toArrange.toSorted((a, b) => RANK[a.role] - RANK[b.role]);
    const size = [this.window.clientWidth, this.window.clientHeight];
    this.plan = ranked.length && size[0] ? arrange(ranked, this.isInRows ? [] : this.lines, size, known) : null;
    const isTall = this.window.classList.toggle("mk-tall", this.plan?.height > size[1] + 1);
    element.style.height = isTall ? `${this.plan.height}px` : "";
    this.size = [size[0], isTall ? Math.round(this.plan.height) : size[1]];
    this.pointed = null;
    for (const node of this.drawn) {
      const { x, y } = this.plan?.places.get(node) ?? node.home;
      if (x !== node.x || y !== node.y) this.#put(node, x, y);
    }
    this.layers.topics.classList.toggle("mk-off", Boolean(this.plan));
    this.fit();
  }

  // The nodes of the result, or all if there is none.
  get inFocus() {
    if (this.plan) return [...this.plan.places.keys()];
    const shown = this.drawn.filter((node) => node.shown);
    const active = shown.filter((node) => node.role !== "faded");
    return active.length ? active : shown;
  }

  isInView(node, margin = 0) {
    const { x, y, zoom } = this.camera;
    const [left, top] = [node.x * zoom + x, node.y * zoom + y];
    const [width, height] = this.size;
    return Math.min(left, top, width - left, height - top) > -margin;
  }

  isOnCanvas(node) {
    return this.plan ? this.plan.places.has(node) : Boolean(node.element) && node.shown;
  }

  // Bring some nodes into view, or else all that are in focus.
  fit(nodes) {
    const camera = this.plan && !nodes ? { x: 0, y: 0, zoom: 1 } : this.#cameraFor(nodes ?? this.inFocus);
    this.look(camera);
    this.paint();
  }

  #cameraFor(wanted) {
    const [width, height] = this.size;
    const nodes = wanted.filter((node) => this.isOnCanvas(node));
    if (!nodes.length || !width) return this.camera;
    const [xs, ys] = ["x", "y"].map((axis) => nodes.map((node) => node[axis]));
    const [left, right] = [Math.min(...xs), Math.max(...xs)];
    const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
    const room = [Math.max(width - 130, 50), Math.max(height - 80, 50)];
    const zoom = Math.min(room[0] / (right - left), room[1] / (bottom - top), 1.6);
    const x = (width - (left + right) * zoom) / 2;
    return { x, y: (height - (top + bottom) * zoom) / 2, zoom };
  }

  // Moving the camera only sets a transform. Painting is slow, so it is debounced.
  look(camera) {
    this.camera = camera;
    this.world.setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.zoom})`);
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.paint(), 70);
  }

  pan(dx, dy) {
    this.look({ ...this.camera, x: this.camera.x + dx, y: this.camera.y + dy });
  }

  zoomBy(factor, atX = this.window.clientWidth / 2, atY = this.window.scrollTop + this.window.clientHeight / 2) {
    const { x, y, zoom } = this.camera;
    const ratio = Math.min(Math.max(zoom * factor, 0.01), 12) / zoom;
    this.look({ x: atX - (atX - x) * ratio, y: atY - (atY - y) * ratio, zoom: zoom * ratio });
  }

  // Scroll a tall canvas until a node is at least `margin` from its edge.
  scrollTo(node, margin) {
    const { scrollTop, clientHeight } = this.window;
    const top = node.y * this.camera.zoom + this.camera.y;
    if (Math.abs(top - scrollTop - clientHeight / 2) > clientHeight / 2 - margin) this.window.scrollTop = top - clientHeight / 2;
  }

  move(node, dx, dy) {
    this.#put(node, node.x + dx / this.camera.zoom, node.y + dy / this.camera.zoom);
    if (!this.plan) node.home = { x: node.x, y: node.y };
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint());
  }

  paint() {
    clearTimeout(this.resting);
    const [width, height] = this.size;
    const { x, y, zoom } = this.camera;
    const scale = this.plan?.scale ?? SMALLEST_SCALE;
    const unit = Math.min(Math.max(zoom, scale), LARGEST_SCALE) / zoom;
    this.layers.nodes.style.setProperty("--unit", unit);
    const space = new Space((2 - x) / zoom, (2 - y) / zoom, (width - 2 - x) / zoom, (height - 2 - y) / zoom);
    // Selecting a node must not change the picture of a result.
    const rank = (node) => (node.index === this.selected && !this.plan ? -1 : RANK[node.role]);
    const ranked = [...this.drawn].sort((a, b) => rank(a) - rank(b));
    const active = ranked.filter((node) => this.plan || node.role !== "faded" || rank(node) < 0);
    const backdrop = ranked.slice(active.length);
    this.crowded = active.filter((node) => this.isOnCanvas(node) && this.isInView(node)).length > CROWD;
    // Topics' titles explain the overview. In a result they only take what room is left.
    if (!this.answer.roles) this.#paintTitles(space, unit);
    for (const node of active) this.#paintNode(node, space, unit);
    // No relation's label may hide a dot of the result.
    for (const { spot } of this.plan ? this.inFocus : []) space.claim(spot.x, spot.y, spot.halfX, spot.halfY);
    for (const node of backdrop) node.spot = { x: node.x, y: node.y, halfX: 0, halfY: 0 };
    this.#paintEdges(space, unit);
    if (this.answer.roles) this.#paintTitles(space, unit);
    // The faded backdrop is named only where there is room to spare.
    const spare = unit < 1.5 && !this.crowded ? space : null;
    for (const node of backdrop) this.#paintNode(node, spare, unit);
    this.unit = unit;
    this.pointAt(this.pointed);
  }

  // Bring out the relations of the node that is pointed at, or else selected, and dim the rest.
  pointAt(node) {
    this.pointed = node;
    const { unit, nodes } = this;
    const centre = [node, nodes[this.selected]].find((each) => each?.spot && this.isOnCanvas(each));
    const touches = ({ source, target }) => source === centre.index || target === centre.index;
    const lines = centre ? this.#linesOnCanvas().filter(touches) : [];
    const lit = new Set([centre, ...lines.flatMap(({ source, target }) => [nodes[source], nodes[target]])]);
    this.element.classList.toggle("mk-dimmed", Boolean(centre));
    for (const each of this.drawn) each.element.toggleAttribute("data-lit", lit.has(each));
    const space = new Space(-Infinity, -Infinity, Infinity, Infinity);
    for (const { spot } of centre ? lit : []) space.claim(spot.x, spot.y, spot.halfX, spot.halfY);
    const routed = lines.map((line) => [line, this.routes.get(line) ?? curve(nodes[line.source].spot, nodes[line.target].spot, line.bend, unit)]);
    const groups = [...Map.groupBy(routed, ([line]) => line.role ?? "relation")].map(([role, some]) => {
      const [lines, heads] = ["line", "head"].map((part) => some.map(([, route]) => route[part]).join(""));
      return this.#edgeGroup(role, { lines, heads }, unit, "mk-lit-edges");
    });
    const labels = routed.slice(0, MOST_EDGE_LABELS).flatMap(([line, route]) => this.#edgeLabel(line, route, space, unit));
    this.layers.lit.replaceChildren(...groups, ...labels);
  }

  #linesOnCanvas() {
    const isOn = (index) => this.isOnCanvas(this.nodes[index]);
    return this.plan ? this.lines : this.edges.filter(({ source, target }) => isOn(source) && isOn(target));
  }

  #put(node, x, y) {
    Object.assign(node, { x, y });
    node.element.setAttribute("transform", `translate(${x} ${y})`);
  }

  #draw(node) {
    const { size } = node;
    const named = (lines) => ({
      lines,
      halfX: (Math.max(...lines.map((line) => textWidth(line, NAME_SIZE))) / 2 + 6) * size,
      halfY: (lines.length * 5.5 + 3) * size,
    });
    const dot = DOT_RADIUS * size ** 2;
    node.forms = [named(node.lines), named(node.brief), { lines: [], halfX: dot, halfY: dot }];
    node.home = { x: node.x, y: node.y };
    node.shape = svg("path");
    node.text = svg("text", { transform: `scale(${size})` });
    node.body = svg("g", {}, node.shape, node.text);
    node.element = svg("g", { "data-index": node.index }, svg("title", {}, node.name), svg("g", { class: "mk-body" }, node.body));
    this.#put(node, node.x, node.y);
    node.element.style.setProperty("--colour", node.colour);
    node.element.style.setProperty("--ink", node.ink);
    this.drawn.push(node);
    this.layers.nodes.prepend(node.element);
  }

  #paintTitles(space, unit) {
    const dots = this.drawn.filter((node) => this.isOnCanvas(node));
    const coversDot = (x, y, halfX, halfY) =>
      dots.some((dot) => Math.abs(dot.x - x) < halfX + dot.forms[2].halfX * unit && Math.abs(dot.y - y) < halfY + dot.forms[2].halfY * unit);
    const titles = (this.plan ? [] : this.drawing.panels).flatMap(({ title, x, y, width }) => {
      // A title that has no room moves a little, and then loses words from its end.
      for (const words = title.split(" "); words.length; words.pop()) {
        const text = words.join(" ") === title ? title : words.join(" ").replace(/,?$/, "…");
        const half = (textWidth(text, TITLE_SIZE) * 1.15 * unit) / 2;
        if (words.length > 1 && 2 * half > width) continue;
        for (const [shift, lift] of TITLE_SHIFTS) {
          if (shift && 2 * half + shift * unit > width) break;
          const box = [x + (3 + shift) * unit + half, y + (6.5 - lift) * unit, half + unit, 7 * unit];
          if (coversDot(...box) || !space.claim(...box)) continue;
          return svg("text", { transform: `translate(${x} ${y}) scale(${unit})`, x: 3 + shift, y: 10 - lift }, text);
        }
      }
      return [];
    });
    this.layers.titles.replaceChildren(...titles);
  }

  // Claim room for the largest form of a node's name that has any, and say where it goes.
  #roomForName(node, space, unit) {
    const { plan, crowded } = this;
    const matters = !crowded && (plan || node.hub || node.index === this.selected);
    // When zoomed out, minor labels get a margin, or they would hide everything else.
    const gap = matters ? 0 : Math.min(Math.max(unit - 1.3, 0) * 7, 22) * unit;
    // An important label may shift up or down a little to find room.
    const lifts = matters && !plan ? [0, -1.2, 1.2, -2.4, 2.4] : [0];
    const largest = plan && this.camera.zoom < ROOMY_ZOOM ? plan.places.get(node).form : 0;
    for (const form of node.forms.slice(largest, plan ? 2 : 1)) {
      const [halfX, halfY] = [form.halfX * unit, form.halfY * unit];
      for (const lift of lifts) {
        const [x, y] = space.inward(node.x, node.y + lift * halfY, halfX, halfY);
        if (space.claim(x, y, halfX, halfY, gap)) return { form, x, y };
      }
    }
    // Unless the reader has zoomed out, a node of a result keeps its name even in a tight place.
    if (plan && this.camera.zoom >= 1) return { form: node.forms[1], x: node.x, y: node.y };
  }

  #paintNode(node, space, unit) {
    if (!this.isOnCanvas(node)) {
      node.element.setAttribute("class", (node.look = "mk-node mk-off"));
      return;
    }
    const room = space && this.isInView(node) && this.#roomForName(node, space, unit);
    const { form, x, y } = room || { form: node.forms.at(-1), x: node.x, y: node.y };
    const shrink = !room && (this.crowded || node.role === "faded") ? 0.7 : 1;
    const [halfX, halfY] = [form.halfX * shrink, form.halfY * shrink];
    node.spot = { x, y, halfX: halfX * unit, halfY: halfY * unit };
    const flags = { named: room, selected: node.index === this.selected };
    const names = [node.role, ...Object.keys(flags).filter((flag) => flags[flag])];
    const classes = `mk-node ${names.map((name) => `mk-${name}`).join(" ")}`;
    const shift = `translate(${(x - node.x) / unit} ${(y - node.y) / unit})`;
    const look = [classes, shift, halfX, ...form.lines].join();
    if (node.look === look) return;
    node.look = look;
    node.element.setAttribute("class", classes);
    node.body.setAttribute("transform", shift);
    node.shape.setAttribute("d", outline(this.drawing.nodeStyles[node.role].shape, halfX, halfY));
    const row = (line, at) => svg("tspan", { x: 0, y: (at - (form.lines.length - 1) / 2) * 11 + 3.2 }, line);
    node.text.replaceChildren(...form.lines.map(row));
    // A name must not be covered by its neighbours' dots.
    if (room) this.layers.nodes.append(node.element);
    else this.layers.nodes.prepend(node.element);
  }

  // All edges of one role are a single path, which is what keeps thousands of them quick.
  #paintEdges(space, unit) {
    const { roles } = this.answer;
    const paths = { faded: null };
    const labelled = [];
    const lines = this.plan && this.isInRows ? [] : this.#linesOnCanvas().slice(0, MOST_BACKDROP_EDGES);
    const router = this.plan && lines.length && new Router(this.inFocus.map((node) => node.spot), unit);
    this.routes.clear();
    for (const edge of lines) {
      const [from, to] = [this.nodes[edge.source], this.nodes[edge.target]];
      // In the overview, lines between topics are faint, so that they do not hide the topics.
      const isAcross = this.drawing.panels.length && from.topic !== to.topic;
      const role = edge.role ?? (roles || isAcross ? "faded" : "relation");
      const route = router ? router.route(from.spot, to.spot, edge.bend) : curve(from.spot, to.spot, edge.bend, unit);
      this.routes.set(edge, route);
      const path = (paths[role] ??= { lines: "", heads: "" });
      path.lines += route.line;
      if (role !== "faded" && !this.crowded && (roles || unit < 2)) path.heads += route.head;
      if (role !== "faded" && (this.plan || unit < 1.25) && this.isInView(route.at(0.5))) labelled.push([edge, route]);
    }
    const drawn = Object.entries(paths).filter(([, path]) => path);
    this.layers.edges.replaceChildren(...drawn.map((entry) => this.#edgeGroup(...entry, unit)));
    const labels = labelled.filter(([edge]) => edge.kind !== this.usual?.kind).slice(0, MOST_EDGE_LABELS).flatMap((entry) => this.#edgeLabel(...entry, space, unit));
    this.layers.labels.replaceChildren(...labels);
  }

  #edgeLabel({ label: text, kind }, { at, ends }, space, unit) {
    if (kind === this.usual?.kind) return [];
    const [halfX, halfY] = [(textWidth(text, LABEL_SIZE) / 2 + 1) * unit, 5 * unit];
    const beside = BESIDE_LABEL / this.camera.zoom;
    const isClear = ({ x, y }) => ends.every((end) => Math.abs(end.x - x) > halfX + beside || Math.abs(end.y - y) > halfY + beside);
    const place = LABEL_STOPS.map(at).find((stop) => isClear(stop) && space.claim(stop.x, stop.y, halfX, halfY));
    return place ? svg("text", { transform: `translate(${place.x} ${place.y}) scale(${unit})`, y: 2.6 }, text) : [];
  }

  #thinning() {
    return this.crowded ? 0.25 : this.plan && this.lines.length > MOST_EDGE_LABELS ? 0.55 : 1;
  }

  #edgeGroup(role, { lines, heads }, unit, kind = "mk-edges") {
    const { line_width: width, dashes } = this.drawing.edgeStyles[role];
    const stroke = {
      "stroke-width": (width * (kind === "mk-edges" ? this.#thinning() : 1.3)) / this.camera.zoom,
      "stroke-dasharray": dashes.map((length) => length * unit).join(" "),
    };
    return svg(
      "g",
      { class: `${kind} mk-${role}` },
      svg("path", { class: "mk-lines", d: lines, ...stroke }),
      svg("path", { class: "mk-heads", d: heads }),
    );
  }
}
