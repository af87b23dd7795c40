// What everything is drawn with: elements, outlines, edge paths and the room for labels.
//
// Elements are made here and nowhere else. Children are appended as nodes or as text, so nothing
// stored is ever parsed as markup. Units are the layout's.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function plural(number, noun, nouns = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : nouns}`;
}

export const [NAME_SIZE, TITLE_SIZE, LABEL_SIZE] = [9, 9.5, 8];

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "40px system-ui, sans-serif";

export function textWidth(text, size) {
  return (ruler.measureText(text).width * size) / 40;
}

export function outline(shape, x, y) {
  if (shape === "hexagon") {
    const inset = x - Math.min(6, x / 2);
    return `M${x} 0L${inset} ${y}H${-inset}L${-x} 0L${-inset} ${-y}H${inset}Z`;
  }
  const r = Math.min(x, y, shape === "pill" ? 11 : 2);
  const turn = (toX, toY) => `A${r} ${r} 0 0 1 ${toX} ${toY}`;
  return (
    `M${r - x} ${-y}H${x - r}${turn(x, r - y)}V${y - r}${turn(x - r, y)}` +
    `H${r - x}${turn(-x, y - r)}V${r - y}${turn(r - x, -y)}Z`
  );
}

// Where a line from a node's centre towards a point leaves the node.
export function border(node, toward, gap) {
  const [dx, dy] = [toward.x - node.x, toward.y - node.y];
  // Dividing 0 by 0 would put a NaN in the path, and a browser draws nothing after one.
  const reach = (half, distance) => (distance ? (half + gap) / Math.abs(distance) : 1);
  const share = Math.min(reach(node.halfX, dx), reach(node.halfY, dy), 1);
  return { x: node.x + dx * share, y: node.y + dy * share };
}

export const point = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

export function arrowhead(from, tip, unit) {
  const size = (6 * unit) / (Math.hypot(from.x - tip.x, from.y - tip.y) || 1);
  const [bx, by] = [(from.x - tip.x) * size, (from.y - tip.y) * size];
  const wing = (side) => point({ x: tip.x + bx - by * side, y: tip.y + by + bx * side });
  return `M${point(tip)}L${wing(0.4)}L${wing(-0.4)}Z`;
}

// An edge as a quadratic curve. For a loop, `bend` is its height.
export function curve(from, to, bend, unit) {
  let start, control, end;
  if (from === to) {
    const [top, reach] = [from.y - from.halfY, Math.min(from.halfX, 8 * unit)];
    [start, end] = [-reach, reach].map((dx) => ({ x: from.x + dx, y: top }));
    control = { x: from.x, y: top - 2 * bend * unit };
  } else {
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const bow = (2 * bend) / (Math.hypot(dx, dy) || 1);
    control = { x: from.x + dx / 2 - dy * bow, y: from.y + dy / 2 + dx * bow };
    start = border(from, bend ? control : to, 0);
    end = border(to, bend ? control : from, 1.5 * unit);
    if (!bend) control = { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 };
  }
  const at = (t) => {
    const mix = (axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
    return { x: mix("x"), y: mix("y") - (from === to ? 6 * unit : 0) };
  };
  return {
    line: `M${point(start)}Q${point(control)} ${point(end)}`,
    head: arrowhead(control, end, unit),
    ends: from === to ? [] : [start, end],
    at,
  };
}

// The room for labels: a rectangle can be claimed if it is wholly in view and meets no earlier one.
export class Space {
  boxes = [];

  constructor(left, top, right, bottom) {
    Object.assign(this, { left, top, right, bottom });
  }

  // The nearest place at which a rectangle is wholly in view.
  inward(x, y, halfX, halfY) {
    const within = (value, low, high) => Math.max(Math.min(value, high), low);
    return [within(x, this.left + halfX, this.right - halfX), within(y, this.top + halfY, this.bottom - halfY)];
  }

  claim(x, y, halfX, halfY, gap = 0) {
    const collides = ([ox, oy, otherX, otherY]) =>
      Math.abs(ox - x) < halfX + gap + otherX && Math.abs(oy - y) < halfY + gap + otherY;
    const [inX, inY] = this.inward(x, y, halfX, halfY);
    if (inX !== x || inY !== y || this.boxes.some(collides)) return false;
    this.boxes.push([x, y, halfX + gap, halfY + gap]);
    return true;
  }
}
