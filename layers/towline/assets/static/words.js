// What a page says, from one catalogue for each language. A text names its details in braces: "Line {number}".
let catalogues = {};
export let language;

/** The reader's last choice, or else the browser's, or else the first of `languages`. */
export async function loadWords(languages, catalogueOf) {
  const load = async (each) => [each, await catalogueOf(each)];
  catalogues = Object.fromEntries(await Promise.all(languages.map(load)));
  const wanted = [localStorage.getItem("language"), ...navigator.languages.map((each) => each.slice(0, 2))];
  use(wanted.find((each) => languages.includes(each)) ?? languages[0]);
}

function use(chosen) {
  language = chosen;
  document.documentElement.lang = chosen;
}

export function chooseLanguage(chosen) {
  use(chosen);
  localStorage.setItem("language", chosen);
}

export const has = (key) => Object.hasOwn(catalogues[language], key);

export function t(key, details = {}) {
  return has(key) ? catalogues[language][key].replace(/\{(\w+)\}/g, (_, name) => details[name]) : key;
}

/** For a word that may be the user's own, such as a priority. */
export const wordFor = (key, otherwise) => (has(key) ? t(key) : otherwise);

/** An error that is put into words only when it is shown, so that it follows a change of language. */
export function failure(key, details) {
  return Object.defineProperty(new Error(), "message", { get: () => t(key, details) });
}
