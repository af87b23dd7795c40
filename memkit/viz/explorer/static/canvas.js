// The SVG drawing. Nodes never move by themselves. Labels keep a readable size at any zoom,
// so those that would collide, least important first, shrink to dots.
import { svg } from "./dom.js";
import { Space, curve, outline, textWidth } from "./shapes.js";

const [NAME_SIZE, TITLE_SIZE] = [9, 9.5];
// Labels are drawn between these scales, whatever the zoom.
const [SMALLEST_SCALE, LARGEST_SCALE] = [1.15, 1.45];
// With more nodes than this in view, lines are thinner and have no arrowheads.
const CROWD = 300;
// In a result of up to this many nodes, every label counts as important.
const SMALL_RESULT = 40;
const DOT = 3.2;
const MOST_EDGE_LABELS = 80;
const MOST_BACKDROP_EDGES = 8000;
// A memory too large to draw whole gets this many more nodes for each result, in rows to its right.
const [MOST_ADDED, ADDED_PER_ROW, ADDED_WIDTH, ADDED_HEIGHT] = [200, 6, 170, 60];
const RANK = { hit: 0, hub: 0, outside: 1, missing: 1, entity: 1, faded: 3 };

export class Canvas {
  selected = null;
  added = 0;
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
    this.nodes = drawing.nodes.map((node, index) => ({ ...node, index, edges: [] }));
    this.edges = drawing.edges.map((edge, index) => ({ ...edge, index }));
    for (const edge of this.edges) {
      for (const end of new Set([edge.source, edge.target])) this.nodes[end].edges.push(edge);
    }
    this.drawn = [];
    for (const node of this.nodes) if ("x" in node) this.#draw(node);
    const frame = ({ title, ...box }) => svg("rect", { ...box, rx: 8 });
    this.layers.topics.append(...drawing.panels.map(frame));
  }

  setAnswer(answer) {
    const { roles, now } = (this.answer = answer);
    this.selected = now.selected;
    for (const node of this.nodes) {
      const plain = node.type === null ? "missing" : node.hub ? "hub" : "entity";
      node.role = roles ? (roles.nodes[node.index] ?? "faded") : plain;
      node.shown = !now.types.length || now.types.includes(node.type);
    }
    const wanted = [now.selected ?? [], answer.hits.map((hit) => hit.node), Object.keys(roles?.nodes ?? {})];
    for (const index of Object.keys(roles?.edges ?? {})) wanted.push([this.edges[index].source, this.edges[index].target]);
    const absent = new Set(wanted.flat().map((index) => this.nodes[index]).filter((node) => !node.element));
    for (const node of [...absent].slice(0, MOST_ADDED)) {
      node.x = this.drawing.width + ADDED_WIDTH * (1 + (this.added % ADDED_PER_ROW));
      node.y = ADDED_HEIGHT * Math.floor(this.added++ / ADDED_PER_ROW);
      this.#draw(node);
    }
  }

  // The nodes of the result, or all if there is none.
  get inFocus() {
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

  fit(nodes = this.inFocus) {
    const { clientWidth, clientHeight } = this.element;
    nodes = nodes.filter((node) => node.element);
    if (!nodes.length || !clientWidth) return this.paint();
    const [xs, ys] = ["x", "y"].map((axis) => nodes.map((node) => node[axis]));
    const [left, right] = [Math.min(...xs), Math.max(...xs)];
    const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
    const room = [Math.max(clientWidth - 130, 50), Math.max(clientHeight - 80, 50)];
    const zoom = Math.min(room[0] / (right - left), room[1] / (bottom - top), 1.6);
    const x = (clientWidth - (left + right) * zoom) / 2;
    this.look({ x, y: (clientHeight - (top + bottom) * zoom) / 2, zoom });
    this.paint();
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
    node.x += dx / this.camera.zoom;
    node.y += dy / this.camera.zoom;
    node.element.setAttribute("transform", `translate(${node.x} ${node.y})`);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint());
  }

  paint() {
    clearTimeout(this.resting);
    this.size = [this.element.clientWidth, this.element.clientHeight];
    const { zoom } = this.camera;
    const unit = Math.min(Math.max(zoom, SMALLEST_SCALE), LARGEST_SCALE) / zoom;
    this.layers.nodes.style.setProperty("--unit", unit);
    const space = new Space();
    const rank = (node) => (node.index === this.selected ? -1 : RANK[node.role]);
    const ranked = [...this.drawn].sort((a, b) => rank(a) - rank(b));
    const active = ranked.filter((node) => node.role !== "faded" || rank(node) < 0);
    const backdrop = ranked.slice(active.length);
    this.crowded = active.filter((node) => node.shown && this.isInView(node)).length > CROWD;
    this.isSmallResult = Boolean(this.answer.roles) && active.length <= SMALL_RESULT;
    // Topics' titles explain the overview. In a result they only take what room is left.
    if (!this.answer.roles) this.#paintTitles(space, unit);
    for (const node of active) this.#paintNode(node, space, unit);
    for (const node of backdrop) node.spot = { x: node.x, y: node.y, halfX: 0, halfY: 0 };
    this.#paintEdges(space, unit);
    if (this.answer.roles) this.#paintTitles(space, unit);
    // The faded backdrop is named only where there is room to spare.
    const spare = unit < 1.5 && !this.crowded ? space : null;
    for (const node of backdrop) this.#paintNode(node, spare, unit);
  }

  #draw(node) {
    const { lines, size } = node;
    node.width = (Math.max(...lines.map((line) => textWidth(line, NAME_SIZE))) + 12) * size;
    node.height = (lines.length * 11 + 6) * size;
    const row = (line, at) => svg("tspan", { x: 0, y: (at - (lines.length - 1) / 2) * 11 + 3.2 }, line);
    node.shape = svg("path");
    node.body = svg("g", {}, node.shape, svg("text", { transform: `scale(${size})` }, ...lines.map(row)));
    node.element = svg(
      "g",
      { transform: `translate(${node.x} ${node.y})`, "data-index": node.index },
      svg("title", {}, node.name),
      svg("g", { class: "mk-body" }, node.body),
    );
    node.element.style.setProperty("--colour", node.colour);
    node.element.style.setProperty("--ink", node.ink);
    this.drawn.push(node);
    this.layers.nodes.prepend(node.element);
  }

  #paintTitles(space, unit) {
    const titles = this.drawing.panels.flatMap(({ title, x, y, width }) => {
      // A title that is wider than its frame loses words from its end.
      const words = title.split(" ");
      while (words.length > 1 && textWidth(words.join(" "), TITLE_SIZE) * 1.1 * unit > width) words.pop();
      const text = words.join(" ").replace(/,$/, "");
      const half = (textWidth(text, TITLE_SIZE) * 1.1 * unit) / 2;
      if (!space.claim(x + 3 * unit + half, y + 6 * unit, half, 5 * unit)) return [];
      return svg("text", { transform: `translate(${x} ${y}) scale(${unit})`, x: 3, y: 10 }, text);
    });
    this.layers.titles.replaceChildren(...titles);
  }

  #paintNode(node, space, unit) {
    const [halfX, halfY] = [node.width / 2, node.height / 2];
    const matters = node.index === this.selected || (this.isSmallResult ? node.role !== "faded" : node.hub);
    // When zoomed out, minor labels get a margin, or they would hide everything else.
    const gap = matters && !this.crowded ? 0 : Math.min(Math.max(unit - 1.3, 0) * 7, 22);
    // An important label may shift up or down a little to find room.
    const lifts = matters && !this.crowded ? [0, -0.6, 0.6, -1.2, 1.2].map((share) => share * node.height) : [0];
    const fits = (lift) => space.claim(node.x, node.y + lift * unit, (halfX + gap) * unit, (halfY + gap) * unit);
    const lift = space && node.shown && this.isInView(node, 100) ? lifts.find(fits) : undefined;
    node.named = lift !== undefined;
    const dot = DOT * node.size ** 2 * (this.crowded || node.role === "faded" ? 0.7 : 1);
    const [x, y] = node.named ? [halfX, halfY] : [dot, dot];
    node.spot = { x: node.x, y: node.y + (lift ?? 0) * unit, halfX: x * unit, halfY: y * unit };
    const flags = { named: node.named, selected: node.index === this.selected, off: !node.shown };
    const names = [node.role, ...Object.keys(flags).filter((flag) => flags[flag])];
    const look = `mk-node ${names.map((name) => `mk-${name}`).join(" ")}`;
    if (node.look === `${look} ${x} ${lift}`) return;
    node.look = `${look} ${x} ${lift}`;
    node.element.setAttribute("class", look);
    node.body.setAttribute("transform", `translate(0 ${lift ?? 0})`);
    node.shape.setAttribute("d", outline(this.drawing.nodeStyles[node.role].shape, x, y));
    // A name must not be covered by its neighbours' dots.
    if (node.named) this.layers.nodes.append(node.element);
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
      if (!from.element || !to.element || !from.shown || !to.shown) continue;
      const isSelected = this.selected === edge.source || this.selected === edge.target;
      // In the overview, lines between topics are faint, so that they do not hide the topics.
      const isAcross = this.drawing.panels.length && from.topic !== to.topic && !isSelected;
      const role = roles ? (roles.edges[edge.index] ?? "faded") : isAcross ? "faded" : "relation";
      if (!roles?.edges[edge.index] && ++backdrop > MOST_BACKDROP_EDGES) continue;
      const { line, head, middle } = curve(from.spot, to.spot, edge.bend, unit);
      const path = (paths[role] ??= { lines: "", heads: "" });
      path.lines += line;
      if (role !== "faded" && !this.crowded && (roles || unit < 2)) path.heads += head;
      if (isSelected) labelled.unshift([edge.label, middle]);
      else if (role !== "faded" && (this.isSmallResult || unit < 1.25) && this.isInView(middle)) labelled.push([edge.label, middle]);
    }
    const drawn = Object.entries(paths).filter(([, path]) => path);
    this.layers.edges.replaceChildren(...drawn.map((entry) => this.#edgeGroup(...entry, unit)));
    const fits = ([text, { x, y }]) => space.claim(x, y, (textWidth(text, 8) / 2) * unit, 4.5 * unit);
    const label = ([text, { x, y }]) =>
      svg("text", { transform: `translate(${x} ${y}) scale(${unit})`, y: 2.6 }, text);
    this.layers.labels.replaceChildren(...labelled.slice(0, MOST_EDGE_LABELS).filter(fits).map(label));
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
