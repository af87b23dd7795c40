// Help after a miss in an exported page: a short form of `memkit.explain`, which a test compares.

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

// The rule of text/misspellings.py.
export function isMisspelling(one, other) {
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

// `texts` are all that can be searched, in lower case. `hitsFor` counts a query's hits.
export function adviceFor(query, texts, stopWords, hitsFor) {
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
