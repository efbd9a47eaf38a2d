// Tables as CSV that a spreadsheet shows as text, and never runs.

// A spreadsheet may trim the start of a cell, and may split at ";" or a tab instead of ",".
const FORMULA = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function cell(value) {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : "";
  return `"${String(value ?? "")
    .replace(FORMULA, "$1'")
    .replaceAll('"', '""')}"`;
}

/** `columns` maps each heading to a function of a row. */
export function download(name, columns, rows) {
  const values = Object.values(columns);
  const lines = [Object.keys(columns), ...rows.map((row) => values.map((value) => value(row)))];
  const text = lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
