// Nudging the boxes of a result, one at a time, until none covers another and every link shows.

// Pixels between any two boxes, and pixels of a link that must show for its arrow and some line.
const [GAP, LEAST_LINE] = [5, 26];
const TRIALS = 14;
// The cost of each flaw, where a link that is 200 pixels long costs 1.
const [OVERLAP, CRAMPED, THROUGH_BOX, NO_LABEL, CROSSING] = [60, 30, 3, 0.9, 0.6];
// Early passes try far moves, and late ones only small corrections.
const REACHES = [120, 90, 70, 55, 40, 30, 22, 15, 10];
const MOST_REPAIRS = 4;

// A link is {a, b, label}, with the half sizes of its label. Returns how many boxes keep a flaw.
export function untangle(boxes, links, frame, random) {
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
function cuts({ a, b }, { x, y, halfX, halfY }) {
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
