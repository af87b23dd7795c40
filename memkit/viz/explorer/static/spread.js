// A first guess at where the boxes of a result go. Each connected part gets a share of the frame,
// within which distance follows distance in the graph. Boxes with no relation go in rows below.

const ROUNDS = 14;
const BETWEEN_SINGLES = 8;
// A part takes at most this much room for each box, so that a small result stays together.
const MOST_ROOM = { width: 190, height: 105 };

const total = (items, measure) => items.reduce((sum, item) => sum + measure(item), 0);

// Set `x` and `y` of each box. Boxes that have them already keep their bearings.
export function spread(boxes, frame, random) {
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
