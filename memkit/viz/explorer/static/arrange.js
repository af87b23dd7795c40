// Laying a result out for itself, in the pixels of the canvas. It is done here and not in Python,
// because only the browser knows that size, and because an exported page has no Python.
//
// Every node is named. The names around the hits are first shortened, and if that is not enough the
// picture grows downwards. Then `spread` guesses their places, and `untangle` mends the guess.
import { LABEL_SIZE, textWidth } from "./shapes.js";

// The forms of a node, as indices of `node.forms`.
const [WHOLE, BRIEF] = [0, 1];
// The share of the canvas that boxes may take. If they then do not fit, the next is tried.
const FILLS = [0.58, 0.46, 0.34];
// The scales of labels, each with the part of that share up to which it is used.
const SCALES = [[1.3, 0.5], [1.15, 0.8], [1, Infinity]];
const MARGIN = 6;
const LOOP_ROOM = 16;

// `nodes` come most important first. Those in `known` keep their bearings. Returns the scale of
// labels, the height, and each node's place and form. The same result always gets the same picture.
export function arrange(nodes, edges, [width, height], known) {
  let plan;
  for (const fill of FILLS) {
    const frame = { width: width - 2 * MARGIN, height: height - 2 * MARGIN };
    const boxes = nodes.map((node) => {
      const { x = NaN, y = NaN } = known.get(node) ?? {};
      return { node, x, y, halfX: NaN, halfY: NaN, form: WHOLE, hasLoop: false, neighbours: [] };
    });
    const links = linksAmong(boxes, edges);
    const scale = shrink(boxes, fill * frame.width * frame.height);
    const [linked, singles] = [true, false].map((is) => boxes.filter((box) => box.neighbours.length > 0 === is));
    frame.height = Math.max(frame.height, total(linked, areaOf) / fill / frame.width + inRows(singles, frame.width));
    const random = seeded();
    spread(boxes, frame, random);
    const flawed = links.length && untangle(boxes, links, frame, random);
    const places = boxes.map(({ node, x, y, form }) => [node, { x: x + MARGIN, y: y + MARGIN, form }]);
    plan = { scale, height: frame.height + 2 * MARGIN, places: new Map(places) };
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

function areaOf({ halfX, halfY, neighbours }) {
  const around = neighbours.length ? 20 : 4;
  return (2 * halfX + around) * (2 * halfY + around);
}

// Give each box its size, and return the scale. The least important names are shortened first, and no hit's.
function shrink(boxes, room) {
  const resize = (box, scale) => {
    const { halfX, halfY } = box.node.forms[box.form];
    return areaOf(Object.assign(box, { halfX: halfX * scale, halfY: halfY * scale + (box.hasLoop ? LOOP_ROOM : 0) }));
  };
  const [scale] = SCALES.find(([each, share]) => total(boxes, (box) => resize(box, each)) <= share * room);
  let excess = total(boxes, areaOf) - room;
  for (const box of boxes.toReversed()) {
    if (excess > 0 && box.node.role !== "hit") excess -= areaOf(box) - resize(Object.assign(box, { form: BRIEF }), scale);
  }
  return scale;
}

// Park and Miller's generator.
function seeded() {
  let state = 1234567;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

const ROUNDS = 14;
const BETWEEN_SINGLES = 11;
// A part takes at most this much room for each box, so that a small result stays together.
const MOST_ROOM = { width: 190, height: 105 };

const total = (items, measure) => items.reduce((sum, item) => sum + measure(item), 0);

// Guess `x` and `y` of each box. Each connected part gets a share of the frame, within which
// distance follows distance in the graph, and boxes with no relation go in rows below.
// Boxes that have them already keep their bearings.
function spread(boxes, frame, random) {
  const singles = boxes.filter((box) => !box.neighbours.length);
  const parts = connectedParts(boxes.filter((box) => box.neighbours.length));
  const side = Math.sqrt(boxes.length - singles.length);
  const shelf = inRows(singles, frame.width);
  const width = Math.min(frame.width, MOST_ROOM.width * side * 1.15);
  const height = Math.max(Math.min(frame.height - shelf, MOST_ROOM.height * side * 1.15), 0);
  const top = Math.max(frame.height - height - shelf, 0) / 2;
  for (const box of singles) box.y += top + height;
  for (const [part, area] of shares(parts, { left: (frame.width - width) / 2, top, width, height })) {
    relax(part, random, area.width < area.height);
    stretch(part, "x", "halfX", area.left, area.width);
    stretch(part, "y", "halfY", area.top, area.height);
  }
}

// The number of links from one box to each that it can reach.
function hopsFrom(start) {
  const hops = new Map([[start, 0]]);
  for (const [box, count] of hops) {
    for (const next of box.neighbours) if (!hops.has(next)) hops.set(next, count + 1);
  }
  return hops;
}

function connectedParts(boxes) {
  const parts = [];
  for (const box of boxes) {
    if (!parts.some((part) => part.includes(box))) parts.push([...hopsFrom(box).keys()]);
  }
  return parts.sort((a, b) => b.length - a.length);
}

// Wrap boxes like centred words, and return the height that they take.
function inRows(boxes, width) {
  const span = (box) => 2 * box.halfX + BETWEEN_SINGLES;
  const rows = [];
  for (const box of boxes) {
    if (rows.length && total([...rows.at(-1), box], span) <= width) rows.at(-1).push(box);
    else rows.push([box]);
  }
  let top = 0;
  for (const row of rows) {
    const height = 2 * Math.max(...row.map((box) => box.halfY)) + BETWEEN_SINGLES;
    let left = (width - total(row, span)) / 2;
    for (const box of row) {
      Object.assign(box, { x: left + span(box) / 2, y: top + height / 2 });
      left += span(box);
    }
    top += height;
  }
  return top;
}

// A treemap: cut the area in two again and again, by the room that the parts need.
function shares(parts, area) {
  if (parts.length < 2) return parts.map((part) => [part, area]);
  const need = (some) => total(some.flat(), (box) => (box.halfX + 12) * (box.halfY + 12));
  let cut = 1;
  while (need(parts.slice(0, cut + 1)) <= need(parts) / 2) cut++;
  const [start, size] = area.width > 1.6 * area.height ? ["left", "width"] : ["top", "height"];
  const first = (area[size] * need(parts.slice(0, cut))) / need(parts);
  return [
    ...shares(parts.slice(0, cut), { ...area, [size]: first }),
    ...shares(parts.slice(cut), { ...area, [start]: area[start] + first, [size]: area[size] - first }),
  ];
}

// Minimise stress by stochastic gradient descent, as in Zheng, Pawar and Goodman. A link is 1 long.
function relax(part, random, isUpright) {
  const pairs = part.flatMap((a, index) => {
    const hops = hopsFrom(a);
    return part.slice(0, index).map((b) => ({ a, b, hops: hops.get(b), order: random() }));
  });
  pairs.sort((one, other) => one.order - other.order);
  const placed = part.filter((box) => !Number.isNaN(box.x));
  const isFresh = placed.length < 2;
  for (const box of part) {
    if (placed.includes(box)) Object.assign(box, { x: box.x / MOST_ROOM.width, y: box.y / MOST_ROOM.height });
    else Object.assign(box, { x: 2 + random(), y: 2 + random() });
  }
  // Small steps from the start keep the picture that the user knows.
  const first = isFresh ? part.length : 1;
  for (let round = 0; round < ROUNDS; round++) {
    const step = first * (0.03 / first) ** (round / (ROUNDS - 1));
    for (const { a, b, hops } of pairs) {
      const [dx, dy] = [a.x - b.x, a.y - b.y];
      const pull = (Math.min(step / hops ** 2, 1) * (1 - hops / (Math.sqrt(dx * dx + dy * dy) || 1))) / 2;
      a.x -= dx * pull;
      a.y -= dy * pull;
      b.x += dx * pull;
      b.y += dy * pull;
    }
  }
  if (isFresh) turn(part, isUpright);
}

// Lay the longest axis of a part across the frame, or down it.
function turn(part, isUpright) {
  const [x, y] = ["x", "y"].map((axis) => total(part, (box) => box[axis]) / part.length);
  const skew = total(part, (box) => 2 * (box.x - x) * (box.y - y));
  const angle = Math.atan2(skew, total(part, (box) => (box.x - x) ** 2 - (box.y - y) ** 2)) / 2;
  // Two boxes side by side would need a very wide area.
  const by = angle + (isUpright || part.length === 2 ? Math.PI / 2 : 0);
  const [cos, sin] = [Math.cos(by), Math.sin(by)];
  for (const box of part) [box.x, box.y] = [box.x * cos + box.y * sin, box.y * cos - box.x * sin];
}

// Fill a span of one axis. Going partly by rank opens up the crowded places.
function stretch(part, axis, half, start, length) {
  const sorted = [...part].sort((a, b) => a[axis] - b[axis]);
  const [low, high] = [sorted[0][axis], sorted.at(-1)[axis]];
  const range = Math.max(high - low, 1);
  const byRank = Math.min(part.length / 100, 0.5);
  sorted.forEach((box, rank) => {
    const share = (1 - byRank) * (0.5 + (box[axis] - (low + high) / 2) / range) + (byRank * rank) / (part.length - 1);
    const inset = Math.min(box[half] + 10, length / 2);
    box[axis] = start + inset + share * (length - 2 * inset);
  });
}

// Pixels between any two boxes, and pixels of a link that must show for its arrow and some line.
const [GAP, LEAST_LINE] = [10, 26];
const TRIALS = 14;
// The cost of each flaw, where a link that is 200 pixels long costs 1.
const [OVERLAP, CRAMPED, THROUGH_BOX, NO_LABEL, CROSSING] = [60, 30, 3, 0.9, 0.6];
// Early passes try far moves, and late ones only small corrections.
const REACHES = [120, 90, 70, 55, 40, 30, 22, 15, 10];
const MOST_REPAIRS = 4;

// Nudge the boxes, one at a time, until none covers another and every link shows.
// A link is {a, b, label}, with the half sizes of its label. Returns how many boxes keep a flaw.
function untangle(boxes, links, frame, random) {
  const guesses = new Map(boxes.map((box) => [box, { x: box.x, y: box.y }]));
  const move = (box, reach, trials) => {
    const [own, others] = [true, false].map((is) => links.filter(({ a, b }) => (a === box || b === box) === is));
    let best = { x: box.x, y: box.y, cost: Infinity };
    for (let trial = 0; trial <= trials; trial++) {
      const offset = () => (trial ? (random() - random()) * reach : 0);
      box.x = clamp(best.x + 1.6 * offset(), box.halfX, frame.width);
      box.y = clamp(best.y + offset(), box.halfY, frame.height);
      const strayed = (distance(box, guesses.get(box)) / 130) ** 2;
      const cost = strayed + costOf(box, boxes, own, others, best.cost - strayed);
      if (cost < best.cost) best = { x: box.x, y: box.y, cost };
    }
    Object.assign(box, { x: best.x, y: best.y });
  };
  const isFlawed = (box) =>
    boxes.some((other) => overlap(box, other) > 0) || box.neighbours.some((other) => shown(box, other) < LEAST_LINE - 4);

  // A box with no link stays in its row, unless it is in the way.
  const linked = boxes.filter((box) => box.neighbours.length);
  for (const reach of REACHES) for (const box of linked) move(box, reach, TRIALS);
  for (let repair = 1; repair <= MOST_REPAIRS; repair++) {
    for (const box of boxes.toReversed()) if (isFlawed(box)) move(box, 80 * repair, 150);
  }
  return boxes.filter(isFlawed).length;
}

// The sum stops once it has passed `limit`.
function costOf(box, boxes, own, others, limit) {
  let cost = 0;
  for (const other of boxes) {
    const depth = overlap(box, other);
    if (depth > 0) cost += OVERLAP + 3 * depth;
  }
  for (const { a, b, label } of own) {
    const [length, line] = [distance(a, b), shown(a, b)];
    cost += length / 200 + CRAMPED * Math.max(1 - line / LEAST_LINE, 0);
    const lack = 1 - line / (2 * length * shareWithin(label, a, b));
    if (lack > 0) cost += NO_LABEL * (1 + lack);
  }
  for (const link of own) {
    if (cost > limit) return cost;
    for (const other of boxes) if (other !== link.a && other !== link.b && cuts(link, other)) cost += THROUGH_BOX;
    for (const other of others) if (separates(link, other) && separates(other, link)) cost += CROSSING;
  }
  if (cost > limit) return cost;
  for (const link of others) if (cuts(link, box)) cost += THROUGH_BOX;
  return cost;
}

const clamp = (centre, half, size) => Math.max(Math.min(centre, size - half), half);
const distance = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);

// How far one box must move to clear another.
function overlap(a, b) {
  if (a === b) return 0;
  return Math.min(a.halfX + b.halfX - Math.abs(a.x - b.x), a.halfY + b.halfY - Math.abs(a.y - b.y)) + GAP;
}

// The share of the way from `a` to `b` that lies within a box of this size around `a`.
function shareWithin({ halfX, halfY }, a, b) {
  return Math.min(halfX / Math.abs(a.x - b.x), halfY / Math.abs(a.y - b.y), 1);
}

// The length of a link between the borders of its two boxes.
function shown(a, b) {
  return distance(a, b) * Math.max(1 - shareWithin(a, a, b) - shareWithin(b, a, b), 0);
}

// The separating axis test of a link and a box.
export function cuts({ a, b }, { x, y, halfX, halfY }) {
  const alongX = (b.x - a.x) / 2;
  const alongY = (b.y - a.y) / 2;
  const dx = x - a.x - alongX;
  const dy = y - a.y - alongY;
  return (
    Math.abs(dx) < halfX + Math.abs(alongX) &&
    Math.abs(dy) < halfY + Math.abs(alongY) &&
    Math.abs(alongX * dy - alongY * dx) < halfX * Math.abs(alongY) + halfY * Math.abs(alongX)
  );
}

const sideOf = (a, b, point) => (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x);
const separates = ({ a, b }, other) => sideOf(a, b, other.a) * sideOf(a, b, other.b) < 0;
