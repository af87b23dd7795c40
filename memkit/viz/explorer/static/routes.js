// Paths for relations. A line that ran behind a third node would seem to end there, so it bows
// aside, or else takes the shortest way round the corners of the boxes.
import { cuts } from "./arrange.js";
import { arrowhead, border, curve, point } from "./shapes.js";

// How far a line may bow to either side, smallest first.
const DETOURS = [0, 10, -10, 20, -20, 32, -32, 48, -48];
const STOPS = Array.from({ length: 9 }, (_, step) => step / 8);
// The room that a line leaves beside a box, and beside a corner at which it turns.
const [CLEARANCE, AT_CORNER, ROUNDING] = [2, 4.5, 9];
// A turn costs this much length, and more for each line that already turns there.
const [TURN, SHARED_TURN] = [20, 6];

const between = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const mixed = (a, b, share) => ({ x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share });

export class Router {
  // `spots` are the boxes to keep clear of.
  constructor(spots, unit) {
    this.unit = unit;
    this.boxes = spots.map((spot) => ({ x: spot.x, y: spot.y, spot, halfX: spot.halfX + CLEARANCE, halfY: spot.halfY + CLEARANCE }));
    const cornersOf = ({ x, y, halfX, halfY }) =>
      [-1, 1].flatMap((dx) => [-1, 1].map((dy) => ({ x: x + dx * (halfX + AT_CORNER), y: y + dy * (halfY + AT_CORNER), uses: 0 })));
    this.corners = spots.flatMap(cornersOf).filter(({ x, y }) => x > 0 && y > 0);
  }

  route(from, to, bend) {
    for (const detour of DETOURS) {
      const bowed = curve(from, to, bend + detour, this.unit);
      const points = STOPS.map(bowed.at);
      if (from === to || points.slice(1).every((b, at) => this.#isClear(points[at], b, from, to))) return bowed;
    }
    const turns = this.#turns(from, to);
    return turns?.length ? this.#through(from, turns, to) : curve(from, to, turns ? 0 : bend, this.unit);
  }

  #isClear(a, b, ...own) {
    // The ends are of many shapes, which would make `cuts` slow.
    const link = { a: { x: a.x, y: a.y }, b: { x: b.x, y: b.y } };
    return !this.boxes.some((box) => cuts(link, box) && !own.includes(box.spot));
  }

  // A* search over the corners that can see each other.
  #turns(from, to) {
    const open = new Map([[from, { cost: 0, guess: 0, path: [] }]]);
    const done = new Set();
    while (open.size) {
      let here, best;
      for (const [place, way] of open) if (!best || way.guess < best.guess) [here, best] = [place, way];
      open.delete(here);
      done.add(here);
      if (this.#isClear(here, to, here, to)) return best.path;
      here.inSight ??= this.corners.filter((corner) => this.#isClear(here, corner, here));
      for (const next of here.inSight) {
        const cost = best.cost + between(here, next) + TURN + SHARED_TURN * next.uses;
        if (done.has(next) || cost >= open.get(next)?.cost) continue;
        open.set(next, { cost, guess: cost + between(next, to), path: [...best.path, next] });
      }
    }
  }

  #through(from, turns, to) {
    const points = [border(from, turns[0], 0), ...turns, border(to, turns.at(-1), 1.5 * this.unit)];
    const near = (a, b) => point(mixed(a, b, Math.min(ROUNDING / between(a, b), 0.5)));
    const rounded = turns.map((turn, at) => `L${near(turn, points[at])}Q${point(turn)} ${near(turn, points[at + 2])}`);
    for (const turn of turns) turn.uses++;
    const legs = points.slice(1).map((end, at) => [points[at], end]);
    const [longest] = legs.toSorted((one, other) => between(...other) - between(...one));
    return {
      line: `M${point(points[0])}${rounded.join("")}L${point(points.at(-1))}`,
      head: arrowhead(...legs.at(-1), this.unit),
      ends: [points[0], points.at(-1)],
      at: (share) => mixed(...longest, share),
    };
  }
}
