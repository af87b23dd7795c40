// Laying a result out for itself, in the pixels of the canvas. It is done here and not in Python,
// because only the browser knows that size, and because an exported page has no Python.
//
// The canvas cannot grow as a figure does. So names are first made as small as they must be, then
// `spread` guesses their places, and `untangle` mends the guess.
import { LABEL_SIZE, textWidth } from "./shapes.js";
import { spread } from "./spread.js";
import { untangle } from "./untangle.js";

// The forms of a node, as indices of `node.forms`.
const [WHOLE, BRIEF, DOT] = [0, 1, 2];
// The share of the canvas that boxes may take. If they then do not fit, the next is tried.
const FILLS = [0.58, 0.46, 0.34, 0.2];
// The scales of labels, each with the part of that share up to which it is used.
const SCALES = [[1.3, 0.5], [1.15, 0.8], [1, Infinity]];
const MARGIN = 6;
const LOOP_ROOM = 16;

// `nodes` come most important first. Those in `known` keep their bearings. Returns the scale of
// labels, and each node's place and form. The same result always gets the same picture.
export function arrange(nodes, edges, [width, height], known) {
  const frame = { width: width - 2 * MARGIN, height: height - 2 * MARGIN };
  let plan;
  for (const fill of FILLS) {
    const boxes = nodes.map((node) => {
      const { x = NaN, y = NaN } = known.get(node) ?? {};
      return { node, x, y, halfX: NaN, halfY: NaN, form: WHOLE, hasLoop: false, neighbours: [] };
    });
    const links = linksAmong(boxes, edges);
    const scale = shrink(boxes, fill * frame.width * frame.height);
    const random = seeded();
    spread(boxes, frame, random);
    const flawed = untangle(boxes, links, frame, random);
    const places = boxes.map(({ node, x, y, form }) => [node, { x: x + MARGIN, y: y + MARGIN, form }]);
    plan = { scale, places: new Map(places) };
    if (!flawed) break;
  }
  return plan;
}

// One link for each pair of boxes that has a relation, with room for a label and some line.
function linksAmong(boxes, edges) {
  const boxOf = new Map(boxes.map((box) => [box.node.index, box]));
  const links = [];
  for (const { source, target, label } of edges) {
    const [a, b] = [boxOf.get(source), boxOf.get(target)];
    if (a === b) a.hasLoop = true;
    if (a === b || a.neighbours.includes(b)) continue;
    a.neighbours.push(b);
    b.neighbours.push(a);
    links.push({ a, b, label: { halfX: textWidth(label, LABEL_SIZE) * 0.65 + 18, halfY: 24 } });
  }
  return links;
}

// Give each box its size, and return the scale. The least important names give way first.
function shrink(boxes, room) {
  const needed = (scale) => {
    let area = 0;
    for (const box of boxes) {
      const { halfX, halfY } = box.node.forms[box.form];
      Object.assign(box, { halfX: halfX * scale, halfY: halfY * scale + (box.hasLoop ? LOOP_ROOM : 0) });
      const around = box.neighbours.length ? 20 : 4;
      area += (2 * box.halfX + around) * (2 * box.halfY + around);
    }
    return area;
  };
  const [scale] = SCALES.find(([each, share]) => needed(each) <= share * room);
  for (const form of [BRIEF, DOT]) {
    for (const box of boxes.toReversed()) if (needed(scale) > room) box.form = form;
  }
  needed(scale);
  return scale;
}

// Park and Miller's generator.
function seeded() {
  let state = 1234567;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}
