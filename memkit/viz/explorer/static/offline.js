// search_nodes, open_nodes and help after a miss, for the exported page, which has no Python behind
// it. It gives the answers of drawing.py, and the browser tests compare the two.
import { plural } from "./shapes.js";

const UNSAFE = /(?![\n\t])[\p{Cc}\p{Cs}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;
// The list has this many matching lines of each hit.
const MOST_MATCHING = 3;
const CANNOT_RANK = "This page cannot rank. It has one saved ranking, and answers all else with the server's search.";

const visible = (text) => text.replace(UNSAFE, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
const isKnownBy = (day) => (line) => day === null || line.day === null || line.day <= day;

// The text cut so that every second piece is one of the words.
function pieces(text, words) {
  const literals = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return (literals.length ? text.split(new RegExp(`(${literals.join("|")})`, "iu")) : [text]).map(visible);
}

const hasMatch = (cut) => cut.length > 1;

export class OfflineMemory {
  constructor(data) {
    Object.assign(this, data);
    this.whole = { entities: data.entities, relations: data.relations };
  }

  // Leave out what was learned after a day, as drawing.py does.
  #goTo(day) {
    if (day === this.day) return;
    this.day = day;
    this.entities = this.whole.entities.flatMap((entity) => {
      const lines = entity.lines.filter(isKnownBy(day));
      return entity.lines.length && !lines.length ? [] : { ...entity, lines, costs: entity.costsBy[lines.length] };
    });
    const present = new Set(this.entities.map((entity) => entity.node));
    this.absent = new Set(this.whole.entities.map((entity) => entity.node).filter((node) => !present.has(node)));
    this.relations = this.whole.relations.filter(({ edge }) => !this.#ends(edge).some((node) => this.absent.has(node)));
    this.fields = this.entities.map((e) =>
      [this.names[e.node], e.type, ...e.lines.map((line) => line.text)].map((text) => text.toLowerCase()),
    );
  }

  #ends(edge) {
    return [this.drawing.edges[edge].source, this.drawing.edges[edge].target];
  }

  #greeting() {
    if (this.day === null) return this.greeting;
    const lines = this.entities.flatMap((entity) => entity.lines);
    const sizes = [plural(this.entities.length, "entity", "entities"), plural(lines.length, "observation")];
    const names = new Set(this.entities.map((entity) => entity.node)).size;
    const repeats = names < this.entities.length ? ` Names repeat, so the entities make ${plural(names, "node")}.` : "";
    return `${sizes.join(", ")}, ${plural(this.relations.length, "relation")}.${repeats} Type a query, or choose a node.`;
  }

  search(query) {
    const needle = query.toLowerCase();
    return this.entities.filter((_, row) => this.fields[row].some((text) => text.includes(needle)));
  }

  named(nodes) {
    return this.entities.filter((entity) => nodes.includes(entity.node));
  }

  // A reply of the server: its nodes, the edges that touch them, those that it sends, and its cost.
  #call(entities, server) {
    const { boundary, style } = this.releases[server];
    const cost = (records) => records.reduce((sum, r) => sum + r.costs[style], records.length && this.openedList);
    const hits = new Set(entities.map((entity) => entity.node));
    const near = this.relations.filter(({ edge }) => this.#ends(edge).some((node) => hits.has(node)));
    const sent = near.filter(({ edge }) => boundary || this.#ends(edge).every((node) => hits.has(node)));
    const edges = (relations) => relations.map(({ edge }) => edge);
    const tokens = Math.round((this.emptyReply + cost(entities) + cost(sent)) / 100);
    return { heading: `Model of ${server}`, entities, nodes: [...hits], near: edges(near), sent: edges(sent), tokens };
  }

  #calls({ query, search, lookup, opened, server }) {
    const isRanked = search !== "exact";
    const first = isRanked ? [] : lookup ? [this.named(lookup)] : query ? [this.search(query)] : [];
    const replies = [...first, ...opened.map((node) => this.named([node]))];
    return [...(isRanked ? [this.ranking] : []), ...replies.map((entities) => this.#call(entities, server))];
  }

  // A ranking returns only some lines of an entity, so that can still be opened.
  canOpen(now, node) {
    const hasWhole = (call) => call !== this.ranking && call.nodes.includes(node);
    return this.named([node]).length > 0 && !this.#calls(now).some(hasWhole);
  }

  answer(asked) {
    const isSaved = ["query", "search", "day"].every((key) => asked[key] === this.start[key]);
    const now = isSaved ? asked : { ...asked, search: "exact" };
    const isRanked = now.search !== "exact";
    this.#goTo(now.day);
    const answer = { now, status: this.#greeting(), absent: [...this.absent], advice: [], tries: [], hits: [] };
    answer.detail = this.#detail(now);
    const { longestQuery, refusal } = this.releases[now.server];
    if (!isRanked && now.query.length > (longestQuery ?? Infinity)) return { ...answer, advice: [refusal] };
    const calls = this.#calls(now);
    if (!calls.length) return answer;
    if (isRanked) {
      answer.advice = this.ranking.advice;
    } else if (now.query && !calls[0].nodes.length) {
      const hitsFor = (query) => new Set(this.search(query).map((entity) => entity.node)).size;
      Object.assign(answer, adviceFor(now.query, this.fields.flat(), this.stopWords, hitsFor));
    }
    if (this.ranking && !isRanked) answer.advice = [CANNOT_RANK, ...answer.advice];
    const saved = isRanked ? this.ranking.hits : [];
    const others = calls.flatMap((call) => call.entities ?? []).filter(({ node }) => !saved.some((hit) => hit.node === node));
    return { ...answer, hits: [...saved, ...this.#hits(others, now.query)], ...this.#seenAfter(calls) };
  }

  #hits(entities, query) {
    return [...Map.groupBy(entities, (entity) => entity.node)].map(([node, records]) => {
      const matching = records.flatMap((e) => e.lines).map(({ text }) => pieces(text, [query])).filter(hasMatch);
      const type = pieces(records[0].type, [query]);
      const lines = matching.slice(0, MOST_MATCHING).map((text) => ({ text }));
      return { node, type: hasMatch(type) ? type : null, lines, more: matching.length - lines.length };
    });
  }

  #detail(now) {
    if (now.selected === null) return null;
    const entities = this.whole.entities.filter((entity) => entity.node === now.selected);
    const ranking = now.search === "exact" ? null : this.ranking;
    const marks = ({ lines }) => lines.flatMap(({ text }) => text.filter((_, at) => at % 2));
    const words = ranking ? ranking.hits.flatMap(marks).sort((a, b) => b.length - a.length) : [now.query];
    const lineAt = ([row, position]) => {
      const { node, lines } = this.whole.entities[row];
      return { node, text: visible(lines[position].text), day: lines[position].day };
    };
    const shown = ({ text, day, basis, later }) => ({
      text: pieces(text, words),
      isReturned: Boolean(ranking?.lines[now.selected]?.includes(text)),
      day,
      basis,
      later: later.map(lineAt).filter(isKnownBy(now.day)),
    });
    return {
      name: pieces(this.names[now.selected], words),
      type: entities.length ? pieces(entities[0].type, words) : null,
      lines: entities.flatMap((entity) => entity.lines).filter(isKnownBy(now.day)).map(shown),
      canOpen: this.canOpen(now, now.selected),
    };
  }

  #seenAfter(calls) {
    const nodes = Object.fromEntries(calls.flatMap((call) => call.nodes).map((node) => [node, "hit"]));
    const edges = Object.fromEntries(calls.flatMap((call) => call.near).map((edge) => [edge, "hidden"]));
    for (const edge of calls.flatMap((call) => call.sent)) {
      const [source, target] = this.#ends(edge);
      for (const node of [source, target]) nodes[node] ??= this.drawing.nodes[node].type === null ? "missing" : "outside";
      edges[edge] = nodes[source] === nodes[target] ? "inside" : "boundary";
    }
    const tokens = calls.reduce((sum, call) => sum + call.tokens, 0);
    // A relation that is stored twice is one line, but counts twice. A ranking alone has it once.
    const relations = calls.at(-1) === this.ranking ? edges : this.relations.map(({ edge }) => edges[edge]);
    const tally = (table, role) => Object.values(table).filter((value) => value === role).length.toLocaleString("en");
    const list = (table, ...roles) => roles.map((role) => `${tally(table, role)} ${role}`).join(", ");
    const status =
      `${calls[0].heading}: ${tally(nodes, "hit")} returned, ${list(nodes, "outside", "missing")}. ` +
      `Relations: ${list(relations, "inside", "boundary", "hidden")}. ` +
      `An estimated ${plural(tokens, "token")} in ${plural(calls.length, "call")}.`;
    return { roles: { nodes, edges, fans: this.#fans(nodes, edges) }, status };
  }

  // The rule of `Scene.fans`.
  #fans(nodes, edges) {
    const hitsOf = {};
    for (const edge of Object.keys(edges).filter((edge) => edges[edge] === "boundary")) {
      const [source, target] = this.#ends(edge);
      const [hit, outer] = nodes[source] === "hit" ? [source, target] : [target, source];
      if (nodes[outer] === "outside") (hitsOf[outer] ??= new Set()).add(hit);
    }
    const lone = Object.keys(hitsOf).map(Number).filter((node) => hitsOf[node].size === 1);
    const fans = [...Map.groupBy(lone, (node) => [...hitsOf[node]][0])];
    return Object.fromEntries(fans.filter(([, fan]) => fan.length >= this.drawing.leastFan));
  }
}

const WORD = /[\p{L}\p{N}]+/gu;
const AROUND = /^[^\p{L}\p{N}_]+|[^\p{L}\p{N}_]+$/gu;
const MOST_TRIES = 6;

// Edits needed to turn one word into another, where swapping two neighbours is one edit.
function editDistance(a, b) {
  const rows = Array.from({ length: a.length + 1 }, (_, i) => [i]);
  rows[0] = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const swap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? rows[i - 2][j - 2] + 1 : Infinity;
      const replace = rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]);
      rows[i][j] = Math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, replace, swap);
    }
  }
  return rows[a.length][b.length];
}

// The rule of Python's `is_misspelling`.
function isMisspelling(one, other) {
  const [short, long] = one.length <= other.length ? [one, other] : [other, one];
  if (long.length < 4 || long.length - short.length > 2 || /\P{L}|^[ivxl]+$/u.test(short + long)) return false;
  const [edits, isLong] = [editDistance(short, long), short.length >= 8];
  if (edits !== 1) return edits === 2 && isLong && short[0] === long[0];
  const letters = (word) => [...word].sort().join("");
  if ([`${short}s`, short + short.at(-1)].includes(long)) return true;
  if (long.length > 4 && letters(short) === letters(long)) return true;
  if (short[0] !== long[0] || short.at(-1) !== long.at(-1)) return isLong;
  return short.length !== long.length || short.length > 4;
}

// A short form of `memkit.explain`.
// `texts` are all that can be searched, in lower case. `hitsFor` counts a query's hits.
function adviceFor(query, texts, stopWords, hitsFor) {
  const bare = query.replace(AROUND, "").toLowerCase();
  if (bare && hitsFor(bare)) {
    const literal = "Spaces, punctuation and wildcards are matched literally: search has no syntax.";
    return { advice: [literal], tries: [[bare, hitsFor(bare)]] };
  }
  const words = query.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").toLowerCase().match(WORD) ?? [];
  const everything = texts.join("\n");
  const vocabulary = [...new Set(everything.match(WORD))];
  const telling = [...new Set(words)].filter((word) => word.length > 1 && !stopWords.includes(word));
  const absent = telling.filter((word) => !hitsFor(word));
  const joined = [...words.join("")].slice(0, 200).join("[ _\\-./:]*");
  const spellings = new RegExp(`(?<![\\p{L}\\p{N}])${joined}(?!\\p{L})`, "gu");
  const lacking = absent.length ? `and nothing has the word "${absent[0]}"` : "which nothing has";
  const findings = [
    ["It is stored with other spaces or separators.", (joined && everything.match(spellings)) || []],
    ["A near spelling is stored.", absent.flatMap((word) => vocabulary.find((known) => isMisspelling(word, known)) ?? [])],
    [
      `The query is one exact phrase, ${lacking}.`,
      words.length > 1 ? telling.filter(hitsFor).sort((a, b) => hitsFor(a) - hitsFor(b)) : [],
    ],
  ].filter(([, queries]) => queries.length);
  const tries = [...new Set(findings.flatMap(([, queries]) => queries))].slice(0, MOST_TRIES);
  return {
    advice: findings.length ? findings.map(([sentence]) => sentence) : ["No name, type or observation contains it."],
    tries: tries.map((text) => [text, hitsFor(text)]),
  };
}
