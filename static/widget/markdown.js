// The Markdown that models write. It also has to read half an answer, so an open code fence runs to the end.

const FENCE = /^\s*(```|~~~)/;
const HEADING = /^#{1,6}\s+(.*)/;
const RULE = /^\s*([-*_])(\s*\1){2,}\s*$/;
const QUOTE = /^\s*> ?/;
const ITEM = /^(\s*)(?:[-*+]|(\d{1,9})[.)])\s+/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
const MAX_NESTING = 8;
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /`(?<code>[^`]+)`/,
    /!?\[(?<label>[^[\]]*)\]\((?<target>(?:[^\s()]|\([^\s()]*\))+)(?: "[^"]*")?\)/,
    /<(?<bracketed>https?:\/\/[^\s<>]+)>/,
    /(?<bare>https?:\/\/[^\s<>]*[^\s<>.,;:!?)'"*])/,
    /(?<mark>\*\*\*|\*\*|\*|~~|\b__|\b_)(?<marked>[^\s*_].{0,500}?)(?<!\s)\k<mark>(?![*_])(?:(?<!_)|\b)/,
    /\n/,
  ].map((pattern) => pattern.source).join("|"),
  "g",
);

const renderMarkdown = (text) => renderBlocks(text.split(/\r?\n/), 0);

function renderBlocks(lines, depth) {
  if (depth > MAX_NESTING) return [lines.join(" ")];
  const blocks = [];
  let at = 0;
  const takeWhile = (test) => {
    const start = at;
    while (at < lines.length && test(lines[at])) at++;
    return lines.slice(start, at);
  };
  const isTable = () => lines[at].includes("|") && TABLE_RULE.test(lines[at + 1] ?? "");
  const isProse = (line) => line.trim() && !isTable() && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((p) => p.test(line));
  while (at < lines.length) {
    const line = lines[at];
    let match;
    if (!line.trim()) at++;
    else if ((match = FENCE.exec(line))) {
      at++;
      const code = takeWhile((next) => !next.trim().startsWith(match[1]));
      blocks.push(el("pre", { tabindex: 0 }, el("code", {}, code.join("\n"))));
      at++;
    } else if ((match = HEADING.exec(line))) {
      blocks.push(el("h3", {}, renderInline(match[1])));
      at++;
    } else if (RULE.test(line)) {
      blocks.push(el("hr"));
      at++;
    } else if (QUOTE.test(line)) {
      const quoted = takeWhile((next) => QUOTE.test(next)).map((next) => next.replace(QUOTE, ""));
      blocks.push(el("blockquote", {}, renderBlocks(quoted, depth + 1)));
    } else if ((match = ITEM.exec(line))) {
      const [, indent, number] = match;
      const isInside = (next) => !next.trim() || next.search(/\S/) > indent.length + 1;
      const list = number ? el("ol", { start: number }) : el("ul");
      while ((match = ITEM.exec(lines[at] ?? "")) && !match[2] === !number) {
        const first = lines[at++].slice(match[0].length);
        const rest = takeWhile(isInside).map((next) => next.slice(Math.min(match[0].length, next.search(/\S|$/))));
        list.append(el("li", {}, renderBlocks([first, ...rest], depth + 1)));
      }
      blocks.push(list);
    } else if (isTable()) {
      at += 2;
      const rows = takeWhile((next) => next.includes("|")).map((next) => renderRow("td", next));
      blocks.push(el("div.table", { tabindex: 0 }, el("table", {}, renderRow("th", line), rows)));
    } else blocks.push(el("p", {}, renderInline(takeWhile(isProse).join("\n"))));
  }
  return blocks;
}

function renderRow(tag, line) {
  const cells = line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/);
  return el("tr", {}, cells.map((cell) => el(tag, {}, renderInline(cell.trim()))));
}

function renderInline(text) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    nodes.push(text.slice(end, match.index), renderSpan(match.groups));
    end = match.index + match[0].length;
  }
  return [...nodes, text.slice(end)];
}

function renderSpan({ escaped, code, label, target, bracketed, bare, mark, marked }) {
  if (escaped) return escaped;
  if (code) return el("code", {}, code);
  if (mark === "***") return el("strong", {}, el("em", {}, renderInline(marked)));
  if (mark) return el(mark === "~~" ? "s" : mark.length === 2 ? "strong" : "em", {}, renderInline(marked));
  const href = target ?? bracketed ?? bare;
  if (!href) return el("br");
  // An image becomes a link: it would load without a click, and its URL could carry the conversation to a stranger.
  const shown = label ? renderInline(label.replaceAll("://", ":\\//")) : href;
  if (!/^(https?:\/\/|mailto:|tel:)/i.test(href)) return shown;
  return el("a", { href, title: href, target: "_blank", rel: "noopener noreferrer nofollow" }, shown);
}
