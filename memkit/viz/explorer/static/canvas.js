// The SVG drawing. Nodes never move by themselves. Labels keep a readable size at any zoom,
// so those that would collide, least important first, shrink to dots.
import { svg } from "./dom.js";
import { Space, curve, outline, textWidth } from "./shapes.js";

const NAME_SIZE = 9;
// Labels are drawn between these scales, whatever the zoom.
const [SMALLEST_SCALE, LARGEST_SCALE] = [1.15, 1.45];
const CROWD = 300;
const DOT = 3.6;
const MOST_EDGE_LABELS = 80;
const RANK = { hit: 0, outside: 1, missing: 1, entity: 2, faded: 3 };

export class Canvas {
  nodes = [];
  edges = [];
  state = {};
  selected = null;
  camera = { x: 0, y: 0, zoom: 1 };
  layers = { edges: svg("g"), labels: svg("g", { class: "mk-labels" }), nodes: svg("g") };
  world = svg("g", {}, ...Object.values(this.layers));
  element = svg("svg", { class: "mk-canvas", tabindex: 0, role: "application" }, this.world);

  setDrawing(drawing) {
    this.styles = drawing;
    this.edges = drawing.edges;
    for (const data of drawing.nodes.slice(this.nodes.length)) this.#add(data);
  }

  setState(state) {
    this.state = state;
    for (const node of this.nodes) {
      const plain = node.type === null ? "missing" : "entity";
      node.role = state.roles ? (state.roles.nodes[node.index] ?? "faded") : plain;
      node.shown = !state.types?.length || state.types.includes(node.type);
    }
  }

  // The nodes of the result, or all if there is none.
  get inFocus() {
    const shown = this.nodes.filter((node) => node.shown);
    const active = shown.filter((node) => node.role !== "faded");
    return active.length ? active : shown;
  }

  isInView(node, margin = 0) {
    const { x, y, zoom } = this.camera;
    const [left, top] = [node.x * zoom + x, node.y * zoom + y];
    const { clientWidth, clientHeight } = this.element;
    return Math.min(left, top, clientWidth - left, clientHeight - top) > -margin;
  }

  fit(nodes = this.inFocus) {
    const { clientWidth, clientHeight } = this.element;
    if (!nodes.length || !clientWidth) return;
    const [xs, ys] = ["x", "y"].map((axis) => nodes.map((node) => node[axis]));
    const [left, right] = [Math.min(...xs), Math.max(...xs)];
    const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
    const room = [Math.max(clientWidth - 170, 50), Math.max(clientHeight - 70, 50)];
    const zoom = Math.min(room[0] / (right - left), room[1] / (bottom - top), 1.6);
    const x = (clientWidth - (left + right) * zoom) / 2;
    this.look({ x, y: (clientHeight - (top + bottom) * zoom) / 2, zoom });
    this.paint();
  }

  // Moving the camera is one attribute; the costly painting waits until it rests.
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
    const { zoom } = this.camera;
    const unit = Math.min(Math.max(zoom, SMALLEST_SCALE), LARGEST_SCALE) / zoom;
    this.layers.nodes.style.setProperty("--unit", unit);
    const space = new Space();
    const rank = (node) => (node.index === this.selected ? -1 : RANK[node.role]);
    const ranked = [...this.nodes].sort((a, b) => rank(a) - rank(b));
    const active = ranked.filter((node) => node.role !== "faded" || rank(node) < 0);
    const backdrop = ranked.slice(active.length);
    // In a crowd, names keep their distance, or they would hide everything else.
    this.crowded = active.filter((node) => node.shown && this.isInView(node)).length > CROWD;
    for (const node of active) this.#paintNode(node, space, unit);
    for (const node of backdrop) node.halfX = node.halfY = 0;
    this.#paintEdges(space, unit);
    // The faded backdrop is named only where there is room to spare.
    const spare = unit < 1.5 && !this.crowded ? space : null;
    for (const node of backdrop) this.#paintNode(node, spare, unit);
  }

  #add(data) {
    const node = { ...data, index: this.nodes.length, shape: svg("path") };
    node.width = Math.max(...data.lines.map((line) => textWidth(line, NAME_SIZE))) + 12;
    node.height = data.lines.length * 11 + 6;
    const lines = data.lines.map((line, row) =>
      svg("tspan", { x: 0, y: (row - (data.lines.length - 1) / 2) * 11 + 3.2 }, line),
    );
    node.element = svg(
      "g",
      { transform: `translate(${data.x} ${data.y})`, "data-index": node.index },
      svg("title", {}, data.name),
      svg("g", { class: "mk-body" }, node.shape, svg("text", {}, ...lines)),
    );
    node.element.style.setProperty("--colour", data.colour);
    node.element.style.setProperty("--ink", data.ink);
    this.nodes.push(node);
    // Earlier nodes are the more connected, and stay on top.
    this.layers.nodes.prepend(node.element);
  }

  #paintNode(node, space, unit) {
    const [halfX, halfY] = [node.width / 2, node.height / 2];
    const wanted = space && node.shown && this.isInView(node, 100);
    const gap = this.crowded ? 24 : 0;
    const claim = () => space.claim(node.x, node.y, (halfX + gap) * unit, (halfY + gap) * unit);
    node.named = Boolean(wanted && claim());
    const dot = this.crowded || node.role === "faded" ? DOT * 0.7 : DOT;
    const [x, y] = node.named ? [halfX, halfY] : [dot, dot];
    [node.halfX, node.halfY] = [x * unit, y * unit];
    const flags = { named: node.named, selected: node.index === this.selected, off: !node.shown };
    const names = [node.role, ...Object.keys(flags).filter((flag) => flags[flag])];
    const look = `mk-node ${names.map((name) => `mk-${name}`).join(" ")}`;
    if (look + x === node.look) return;
    node.look = look + x;
    node.element.setAttribute("class", look);
    node.shape.setAttribute("d", outline(this.styles.nodeStyles[node.role].shape, x, y));
    // A name must not be covered by its neighbours' dots.
    if (node.named) this.layers.nodes.append(node.element);
    else this.layers.nodes.prepend(node.element);
  }

  // All edges of one role are a single path, which is what keeps thousands of them quick.
  #paintEdges(space, unit) {
    const paths = { faded: null };
    const labelled = [];
    this.edges.forEach((edge, index) => {
      const [from, to] = [this.nodes[edge.source], this.nodes[edge.target]];
      if (!from.shown || !to.shown) return;
      const role = this.state.roles ? (this.state.roles.edges[index] ?? "faded") : "relation";
      const { line, head, middle } = curve(from, to, edge.bend, unit);
      const path = (paths[role] ??= { lines: "", heads: "" });
      path.lines += line;
      if (role !== "faded" && !this.crowded) path.heads += head;
      if (this.selected === edge.source || this.selected === edge.target) {
        labelled.unshift([edge.label, middle]);
      } else if (role !== "faded" && (this.state.roles || unit < 1.25) && this.isInView(middle)) {
        labelled.push([edge.label, middle]);
      }
    });
    const drawn = Object.entries(paths).filter(([, path]) => path);
    this.layers.edges.replaceChildren(...drawn.map((entry) => this.#edgeGroup(...entry, unit)));
    const fits = ([text, { x, y }]) => space.claim(x, y, (textWidth(text, 8) / 2) * unit, 4.5 * unit);
    const label = ([text, { x, y }]) =>
      svg("text", { transform: `translate(${x} ${y}) scale(${unit})`, y: 2.6 }, text);
    this.layers.labels.replaceChildren(...labelled.slice(0, MOST_EDGE_LABELS).filter(fits).map(label));
  }

  #edgeGroup(role, { lines, heads }, unit) {
    const { line_width: width, dashes } = this.styles.edgeStyles[role];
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
