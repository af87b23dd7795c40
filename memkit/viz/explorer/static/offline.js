// search_nodes and open_nodes for the exported page, which has no Python behind it.
// It gives the answers of answers.py, and the browser tests compare the two.
import { adviceFor } from "./advice.js";
import { plural } from "./dom.js";

const UNSAFE = /(?![\n\t])[\p{Cc}\p{Cs}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;
// The list has this many matching lines of each hit.
const MOST_MATCHING = 3;

const visible = (text) => text.replace(UNSAFE, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
const isKnownBy = (day) => (line) => day === null || line.day === null || line.day <= day;

// The text cut so that every second piece is a match.
function pieces(text, query) {
  const pattern = new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
  return (query ? text.split(pattern) : [text]).map(visible);
}

const hasMatch = (cut) => cut.length > 1;

export class OfflineMemory {
  constructor(data) {
    Object.assign(this, data);
    this.whole = { entities: data.entities, relations: data.relations };
  }

  // Leave out what was learned after a day, as dates.py does.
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
    return `${sizes.join(", ")}, ${plural(this.relations.length, "relation")}. Type a query, or choose a node.`;
  }

  search(query) {
    const needle = query.toLowerCase();
    return this.entities.filter((_, row) => this.fields[row].some((text) => text.includes(needle)));
  }

  named(nodes) {
    return this.entities.filter((entity) => nodes.includes(entity.node));
  }

  // The entities that each call so far has returned.
  calls({ query, lookup, opened }) {
    const first = lookup ? [this.named(lookup)] : query ? [this.search(query)] : [];
    return [...first, ...opened.map((node) => this.named([node]))];
  }

  canOpen(now, node) {
    return this.named([node]).length > 0 && !this.calls(now).flat().some((entity) => entity.node === node);
  }

  answer(now) {
    this.#goTo(now.day);
    const answer = { now, status: this.#greeting(), absent: [...this.absent], advice: [], tries: [], hits: [] };
    answer.detail = this.#detail(now);
    const { longestQuery, refusal } = this.releases[now.server];
    if (now.query.length > (longestQuery ?? Infinity)) return { ...answer, advice: [refusal] };
    const calls = this.calls(now);
    if (!calls.length) return answer;
    if (now.query && !calls[0].length) {
      const hitsFor = (query) => new Set(this.search(query).map((entity) => entity.node)).size;
      Object.assign(answer, adviceFor(now.query, this.fields.flat(), this.stopWords, hitsFor));
    }
    return { ...answer, hits: this.#hits(calls.flat(), now.query), ...this.#seenAfter(calls, now.server) };
  }

  #hits(entities, query) {
    return [...Map.groupBy(entities, (entity) => entity.node)].map(([node, records]) => {
      const matching = records.flatMap((e) => e.lines).map(({ text }) => pieces(text, query)).filter(hasMatch);
      const type = pieces(records[0].type, query);
      const lines = matching.slice(0, MOST_MATCHING).map((text) => ({ text }));
      return { node, type: hasMatch(type) ? type : null, lines, more: matching.length - lines.length };
    });
  }

  #detail(now) {
    if (now.selected === null) return null;
    const entities = this.whole.entities.filter((entity) => entity.node === now.selected);
    const lineAt = ([row, position]) => {
      const { node, lines } = this.whole.entities[row];
      return { node, text: visible(lines[position].text), day: lines[position].day };
    };
    const shown = ({ text, day, basis, later }) => ({
      text: pieces(text, now.query),
      day,
      basis,
      later: later.map(lineAt).filter(isKnownBy(now.day)),
    });
    return {
      name: pieces(this.names[now.selected], now.query),
      type: entities.length ? pieces(entities[0].type, now.query) : null,
      lines: entities.flatMap((entity) => entity.lines).filter(isKnownBy(now.day)).map(shown),
      canOpen: this.canOpen(now, now.selected),
    };
  }

  #seenAfter(calls, server) {
    const { boundary, style } = this.releases[server];
    const cost = (records) => records.reduce((sum, r) => sum + r.costs[style], records.length && this.openedList);
    const ends = (relation) => this.#ends(relation.edge);
    const nodes = Object.fromEntries(calls.flat().map((entity) => [entity.node, "hit"]));
    const [edges, returned] = [{}, []];
    let tokens = 0;
    for (const entities of calls) {
      const hits = new Set(entities.map((entity) => entity.node));
      const near = this.relations.filter((r) => ends(r).some((node) => hits.has(node)));
      const sent = near.filter((r) => boundary || ends(r).every((node) => hits.has(node)));
      for (const relation of near) edges[relation.edge] = "hidden";
      for (const relation of sent) returned.push(relation);
      tokens += Math.round((this.emptyReply + cost(entities) + cost(sent)) / 100);
    }
    for (const relation of returned) {
      for (const node of ends(relation)) nodes[node] ??= this.drawing.nodes[node].type === null ? "missing" : "outside";
      edges[relation.edge] = ends(relation).every((node) => nodes[node] === "hit") ? "inside" : "boundary";
    }
    const tally = (table, role) => Object.values(table).filter((value) => value === role).length.toLocaleString("en");
    const list = (table, ...roles) => roles.map((role) => `${tally(table, role)} ${role}`).join(", ");
    const status =
      `Model of ${server}: ${tally(nodes, "hit")} returned, ${list(nodes, "outside", "missing")}. ` +
      `Relations: ${list(edges, "inside", "boundary", "hidden")}. ` +
      `An estimated ${plural(tokens, "token")} in ${plural(calls.length, "call")}.`;
    return { roles: { nodes, edges }, status };
  }
}
