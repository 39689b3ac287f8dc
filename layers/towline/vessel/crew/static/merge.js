// Puts a draft on top of what someone else has saved meanwhile.
import { differ, essence, isChanged, withNames } from "./drafts.js";

const thing = (line) => line.itemId ?? line.description ?? line.name;
const SAME_THING = [essence, (line) => JSON.stringify([thing(line), line.location || ""])];
const SAME_LINE = [...SAME_THING, thing, (line, at) => (line.itemId ? Symbol() : at)];

/** For each of `items`, the one of `others` that has the same key. The keys are tried in their order. */
function paired(items, others, keys) {
  const pairs = new Map();
  for (const keyOf of keys) {
    const taken = new Set(pairs.values());
    const free = new Map();
    others.forEach((other, at) => {
      const key = keyOf(other, at);
      if (!free.has(key)) free.set(key, []);
      if (!taken.has(other)) free.get(key).push(other);
    });
    items.forEach((item, at) => {
      const other = !pairs.has(item) && free.get(keyOf(item, at))?.shift();
      if (other) pairs.set(item, other);
    });
  }
  return pairs;
}

function without(items, others) {
  const pairs = paired(items, others, [essence]);
  return items.filter((item) => !pairs.has(item));
}

/** A name that none of the files has. */
export function freeName(name, files) {
  const taken = files.flatMap((file) => [file.name, file.reduced?.name]);
  let free = name;
  for (let copy = 2; taken.includes(free); copy++) free = name.replace(/(\.[^.]*)?$/, ` (${copy})$1`);
  return free;
}

function mergedFiles(was, mine, now) {
  const kept = without(now, without(was, mine));
  const renamed = (file) => {
    const reduced = file.reduced && { ...file.reduced, name: freeName(file.reduced.name, kept) };
    return { ...file, name: freeName(file.name, kept), reduced };
  };
  return [...kept, ...without(without(mine, was), without(now, was)).map(renamed)];
}

const preferred = (was, mine, now) => (differ(was, mine) ? mine : now);

/** Field by field. A line that one changed and the other removed stays. `byBoth` gets the lines that both touched. */
function mergedLines(was, mine, now, byBoth) {
  const mineOf = paired(was, mine, SAME_LINE);
  const wasOf = new Map([...paired(was, now, SAME_LINE)].map(([before, theirs]) => [theirs, before]));
  const [inMine, inTheirs] = [new Set(mineOf.values()), new Set(wasOf.values())];
  const added = mine.filter((line) => !inMine.has(line));
  const addedByThem = now.filter((line) => !wasOf.has(line));
  const twins = paired(addedByThem, added, SAME_THING);
  const marked = (line) => byBoth.add(line) && line;
  const merged = (theirs) => {
    const before = wasOf.get(theirs) ?? {};
    const own = mineOf.get(before) ?? twins.get(theirs);
    if (!own && !wasOf.has(theirs)) return theirs;
    if (!differ(before, theirs)) return own;
    if (!own) return marked(theirs);
    if (!differ(before, own) || !differ(own, theirs)) return theirs;
    const names = Object.keys({ ...theirs, ...own });
    return marked(Object.fromEntries(names.map((name) => [name, preferred(before[name], own[name], theirs[name])])));
  };
  const rescued = was.filter((line) => !inTheirs.has(line) && mineOf.has(line) && differ(line, mineOf.get(line)));
  const twinned = new Set(twins.values());
  return [
    ...now.map(merged).filter(Boolean),
    ...rescued.map((line) => marked(mineOf.get(line))),
    ...added.filter((line) => !twinned.has(line)),
  ];
}

/** Where both changed one field, the draft's stands. `toCheck` has the numbers of the lines that both touched. */
export function rebased(draft, theirs) {
  const isOwnSave = draft.sent && !isChanged({ was: draft.sent, fields: theirs.fields });
  const base = isOwnSave ? draft.sent : draft.was;
  const byBoth = new Set();
  const field = (name) => {
    const versions = [base[name], draft.fields[name], theirs.fields[name]];
    if (name === "files") return [name, mergedFiles(...versions)];
    return [name, Array.isArray(base[name]) ? mergedLines(...versions, byBoth) : preferred(...versions)];
  };
  const fields = Object.fromEntries(Object.keys(base).map(field));
  const lists = Object.values(fields).filter(Array.isArray);
  const toCheck = lists.flatMap((lines) => lines.flatMap((line, at) => (byBoth.has(line) ? at + 1 : [])));
  return { ...theirs, key: draft.key, fields, toCheck, names: withNames(draft.names, theirs.names) };
}
