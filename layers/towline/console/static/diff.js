const MAX_CELLS = 4_000_000;

// Adding a field after the last one gives that one a comma, which is no change.
const linesOf = (text) => text.split("\n").map((line) => ({ line, key: line.replace(/,$/, "") }));

/** Lines up two texts by their longest common subsequence, as rows of {left, right, changed}.
 *  Texts too long for that are compared line for line. */
export function align(leftText, rightText) {
  const left = linesOf(leftText);
  const right = linesOf(rightText);
  const row = (a, b) => ({ left: a?.line, right: b?.line, changed: a?.key !== b?.key });
  const paired = (a, b) => Array.from({ length: Math.max(a.length, b.length) }, (_, at) => row(a[at], b[at]));
  if (left.length * right.length > MAX_CELLS) return paired(left, right);

  const common = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      const same = left[i].key === right[j].key;
      common[i][j] = same ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const rows = [];
  let i = 0;
  let j = 0;
  let from = { i, j };
  while (i < left.length && j < right.length) {
    if (left[i].key === right[j].key) {
      rows.push(...paired(left.slice(from.i, i), right.slice(from.j, j)), row(left[i], right[j]));
      i++;
      j++;
      from = { i, j };
    } else if (common[i + 1][j] >= common[i][j + 1]) {
      i++;
    } else {
      j++;
    }
  }
  return rows.concat(paired(left.slice(from.i), right.slice(from.j)));
}
