// The SVG drawing: the whole memory as Python laid it out, or a result laid out for itself.
// Labels keep a readable size at any zoom, so those that would collide, least important first,
// shrink to dots.
import { arrange } from "./arrange.js";
import { LABEL_SIZE, NAME_SIZE, Space, TITLE_SIZE, curve, outline, svg, textWidth } from "./shapes.js";

// Labels are drawn between these scales, whatever the zoom.
const [SMALLEST_SCALE, LARGEST_SCALE] = [1.15, 1.45];
// With more nodes than this in view, lines are thinner and have no arrowheads.
const CROWD = 300;
// A result with more nodes or edges than this is shown where it lies in the whole memory.
const [MOST_ARRANGED, MOST_ARRANGED_EDGES] = [80, 400];
// From this zoom on, a name that was shortened for a crowded result may be whole again.
const ROOMY_ZOOM = 1.25;
const DOT_RADIUS = 3.2;
// Where along its edge a label may sit, best first, and the pixels of line that it leaves at each end.
const [LABEL_STOPS, BESIDE_LABEL] = [[0.5, 0.38, 0.62], 14];
const MOST_EDGE_LABELS = 80;
const MOST_BACKDROP_EDGES = 8000;
// A memory too large to draw whole gets this many more nodes for each result, in rows to its right.
const [MOST_ADDED, ADDED_PER_ROW, ADDED_WIDTH, ADDED_HEIGHT] = [200, 6, 170, 60];
const RANK = { hit: 0, hub: 0, outside: 1, missing: 1, entity: 1, faded: 3 };

export class Canvas {
  selected = null;
  added = 0;
  // What `arrange` gave for the result, if it is laid out for itself.
  plan = null;
  size = [0, 0];
  camera = { x: 0, y: 0, zoom: 1 };
  layers = {
    topics: svg("g", { class: "mk-topics" }),
    edges: svg("g"),
    labels: svg("g", { class: "mk-labels" }),
    nodes: svg("g"),
    titles: svg("g", { class: "mk-titles" }),
  };
  world = svg("g", {}, ...Object.values(this.layers));
  element = svg("svg", { class: "mk-canvas", tabindex: 0, role: "application" }, this.world);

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
    const ofResult = [...new Set(wanted.slice(1).flat().map((index) => this.nodes[index]))].filter((node) => node.shown);
    const isSmall = ofResult.length <= MOST_ARRANGED && this.#edgesOfResult().length <= MOST_ARRANGED_EDGES;
    this.toArrange = isSmall ? ofResult : [];
  }

  #edgesOfResult() {
    const edges = Object.keys(this.answer.roles?.edges ?? {}).map((index) => this.edges[index]);
    return edges.filter(({ source, target }) => this.nodes[source].shown && this.nodes[target].shown);
  }

  // Put every node in its place, for this answer and this size of canvas. When a result has only
  // grown, its nodes keep their bearings.
  layOut(hasGrown = false) {
    const { element, toArrange } = this;
    const known = new Map((hasGrown && this.plan ? this.inFocus : []).map((node) => [node, { x: node.x, y: node.y }]));
    const ranked = toArrange.toSorted((a, b) => RANK[a.role] - RANK[b.role]);
    const size = [element.clientWidth, element.clientHeight];
    this.plan = ranked.length && size[0] ? arrange(ranked, this.#edgesOfResult(), size, known) : null;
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
    const { clientWidth, clientHeight } = this.element;
    const nodes = wanted.filter((node) => this.isOnCanvas(node));
    if (!nodes.length || !clientWidth) return this.camera;
    const [xs, ys] = ["x", "y"].map((axis) => nodes.map((node) => node[axis]));
    const [left, right] = [Math.min(...xs), Math.max(...xs)];
    const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
    const room = [Math.max(clientWidth - 130, 50), Math.max(clientHeight - 80, 50)];
    const zoom = Math.min(room[0] / (right - left), room[1] / (bottom - top), 1.6);
    const x = (clientWidth - (left + right) * zoom) / 2;
    return { x, y: (clientHeight - (top + bottom) * zoom) / 2, zoom };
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

  zoomBy(factor, atX = this.element.clientWidth / 2, atY = this.element.clientHeight / 2) {
    const { x, y, zoom } = this.camera;
    const ratio = Math.min(Math.max(zoom * factor, 0.01), 12) / zoom;
    this.look({ x: atX - (atX - x) * ratio, y: atY - (atY - y) * ratio, zoom: zoom * ratio });
  }

  move(node, dx, dy) {
    this.#put(node, node.x + dx / this.camera.zoom, node.y + dy / this.camera.zoom);
    if (!this.plan) node.home = { x: node.x, y: node.y };
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint());
  }

  paint() {
    clearTimeout(this.resting);
    const [width, height] = (this.size = [this.element.clientWidth, this.element.clientHeight]);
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
    const titles = (this.plan ? [] : this.drawing.panels).flatMap(({ title, x, y, width }) => {
      // A title that is wider than its frame loses words from its end.
      const words = title.split(" ");
      while (words.length > 1 && textWidth(words.join(" "), TITLE_SIZE) * 1.1 * unit > width) words.pop();
      const text = words.join(" ") === title ? title : words.join(" ").replace(/,?$/, "…");
      const half = (textWidth(text, TITLE_SIZE) * 1.1 * unit) / 2;
      if (!space.claim(x + 3 * unit + half, y + 6 * unit, half, 5 * unit)) return [];
      return svg("text", { transform: `translate(${x} ${y}) scale(${unit})`, x: 3, y: 10 }, text);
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
    let backdrop = 0;
    for (const edge of this.edges) {
      const [from, to] = [this.nodes[edge.source], this.nodes[edge.target]];
      if (!this.isOnCanvas(from) || !this.isOnCanvas(to)) continue;
      const isSelected = this.selected === edge.source || this.selected === edge.target;
      // In the overview, lines between topics are faint, so that they do not hide the topics.
      const isAcross = this.drawing.panels.length && from.topic !== to.topic && !isSelected;
      const role = roles ? (roles.edges[edge.index] ?? "faded") : isAcross ? "faded" : "relation";
      if (!roles?.edges[edge.index] && (this.plan || ++backdrop > MOST_BACKDROP_EDGES)) continue;
      const route = curve(from.spot, to.spot, edge.bend, unit);
      const path = (paths[role] ??= { lines: "", heads: "" });
      path.lines += route.line;
      if (role !== "faded" && !this.crowded && (roles || unit < 2)) path.heads += route.head;
      if (isSelected) labelled.unshift([edge.label, route]);
      else if (role !== "faded" && (this.plan || unit < 1.25) && this.isInView(route.at(0.5))) labelled.push([edge.label, route]);
    }
    const drawn = Object.entries(paths).filter(([, path]) => path);
    this.layers.edges.replaceChildren(...drawn.map((entry) => this.#edgeGroup(...entry, unit)));
    const labels = labelled.slice(0, MOST_EDGE_LABELS).flatMap((entry) => this.#edgeLabel(...entry, space, unit));
    this.layers.labels.replaceChildren(...labels);
  }

  #edgeLabel(text, { at, ends }, space, unit) {
    const [halfX, halfY] = [(textWidth(text, LABEL_SIZE) / 2 + 1) * unit, 5 * unit];
    const beside = BESIDE_LABEL / this.camera.zoom;
    const isClear = ({ x, y }) => ends.every((end) => Math.abs(end.x - x) > halfX + beside || Math.abs(end.y - y) > halfY + beside);
    const place = LABEL_STOPS.map(at).find((stop) => isClear(stop) && space.claim(stop.x, stop.y, halfX, halfY));
    return place ? svg("text", { transform: `translate(${place.x} ${place.y}) scale(${unit})`, y: 2.6 }, text) : [];
  }

  #edgeGroup(role, { lines, heads }, unit) {
    const { line_width: width, dashes } = this.drawing.edgeStyles[role];
    const stroke = {
      "stroke-width": (this.crowded ? width / 4 : width) / this.camera.zoom,
      "stroke-dasharray": dashes.map((length) => length * unit).join(" "),
    };
    return svg(
      "g",
      { class: `mk-edges mk-${role}` },
      svg("path", { class: "mk-lines", d: lines, ...stroke }),
      svg("path", { class: "mk-heads", d: heads }),
    );
  }
}
