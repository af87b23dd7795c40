// Stored lines in the panel. A text comes in pieces, of which every second is a match.
import { html } from "./dom.js";

// About how many characters an excerpt shows before and after its first match.
const [BEFORE, AFTER] = [40, 110];
const words = new Intl.Segmenter(undefined, { granularity: "word" });

export const marked = (pieces) => pieces.map((text, at) => (at % 2 ? html("mark", {}, text) : text));

// The pieces around the first match, cut between words.
export function excerpt(pieces) {
  const whole = pieces.join("");
  const wordAt = (offset) => words.segment(whole).containing(offset);
  const start = wordAt(pieces[0].length - BEFORE)?.index ?? 0;
  const last = wordAt(pieces[0].length + pieces[1].length + AFTER);
  const end = last ? last.index + last.segment.length : whole.length;
  const kept = [];
  for (let at = 0, offset = 0; at < pieces.length && offset < end; offset += pieces[at++].length) {
    kept.push(pieces[at].slice(Math.max(start - offset, 0), end - offset));
  }
  if (start) kept[0] = `…${kept[0].trimStart()}`;
  if (end < whole.length) kept.push(`${kept.length % 2 ? kept.pop().trimEnd() : ""}…`);
  return kept;
}
