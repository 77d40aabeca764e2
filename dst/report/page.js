// Dialogue text only ever becomes text nodes.
const $ = id => document.getElementById(id);
const dialogues = JSON.parse($("data").textContent);
const PAGE = 20;
let matching = [], shown = 0;

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A row is [slot, gold, doubtful, ...sides], and a side is [value, outcome, began].
const isRight = (turn, side) => turn.rows.every(row => row[3 + side][1] === "right");

function isHit(turn) {
  const show = $("show").value, slot = $("slot").value;
  const rows = turn.rows.filter(row => !slot || row[0] === slot);
  if (show === "all" || show === "inside") return Boolean(slot) && rows.length > 0;
  if (show === "doubtful") return rows.some(row => row[2]);
  if (show === "own") return isRight(turn, 0) && rows.some(row => row[4][1] !== "right");
  if (show === "other") return isRight(turn, 1) && rows.some(row => row[3][1] !== "right");
  return rows.some(([, , , [, outcome, began]]) => began && (show === "error" || show === outcome));
}

function isMatch(dialogue) {
  const show = $("show").value, search = $("search").value.trim().toLowerCase();
  const texts = () => [dialogue.id, ...dialogue.turns.flatMap(turn => [turn.system, turn.user])];
  const any = (show === "all" || show === "inside") && !$("slot").value;
  return (show !== "inside" || dialogue.inside) && (any || dialogue.turns.some(isHit))
    && (!search || texts().some(text => text.toLowerCase().includes(search)));
}

function heatMap({slots, weights}) {
  const cell = 15, margin = 7 * Math.max(0, ...slots.map(slot => slot.length)), size = margin + cell * slots.length;
  const most = Math.max(...weights.map(row => Math.max(...row)));
  return svg("svg", {width: size, height: size, viewBox: `0 0 ${size} ${size}`, class: "heat"}, ...slots.flatMap((slot, i) => [
    svg("text", {x: margin - 4, y: margin + cell * i + 11, "text-anchor": "end"}, slot),
    svg("text", {transform: `translate(${margin + cell * i + 11} ${margin - 4}) rotate(-90)`}, slot),
    ...weights[i].map((weight, j) => svg("rect", {
      x: margin + cell * j, y: margin + cell * i, width: cell - 1, height: cell - 1, fill: "var(--own)", "fill-opacity": .04 + weight / most,
    }, svg("title", {}, `${slot} heeds ${slots[j]}: ${weight}`))),
  ]));
}

function graph({edges}) {
  const sorted = edges.toSorted((a, b) => a.slot.localeCompare(b.slot)), y = i => 16 + 26 * i;
  const level = service => (y(sorted.findIndex(e => e.service === service)) + y(sorted.findLastIndex(e => e.service === service))) / 2;
  const text = (x, at, words, anchor = "start") => svg("text", {x, y: at + 4, "text-anchor": anchor}, words);
  const line = (x1, y1, x2, y2, stroke, width) => svg("line", {x1, y1, x2, y2, stroke, "stroke-width": width});
  return svg("svg", {width: 720, height: y(sorted.length), viewBox: `0 0 720 ${y(sorted.length)}`, class: "graph"},
    ...[...new Set(sorted.map(edge => edge.service))].map(service => text(100, level(service), service, "end")),
    ...sorted.flatMap(({service, slot, node, value, weight}, i) => [
      line(106, level(service), 180, y(i), "#888", 1),
      text(186, y(i), slot.slice(service.length + 1)),
      line(340, y(i), 440, y(i), weight === 1 ? "var(--other)" : "var(--own)", 1 + Math.sqrt(weight)),
      text(390, y(i) - 9, String(weight), "middle"),
      text(446, y(i), node === value ? value : `[${node}] ${value}`),
    ]));
}

function inside(found) {
  if (found.edges) return html("details", {open: ""}, html("summary", {}, "The graph after this turn. New edges are orange"), graph(found));
  const nearest = found.events.slice(0, 3).map(([name, cosine]) => `${name} ${cosine.toFixed(2)}`).join(", ");
  const details = html("details", {}, html("summary", {}, `Nearest events: ${nearest}. Open to see how much each row's slot heeds each column's`));
  details.addEventListener("toggle", () => details.append(heatMap(found)), {once: true});
  return details;
}

function slotRow([slot, gold, doubtful, ...sides]) {
  return html("tr", {}, html("td", {}, slot),
    html("td", {}, gold || "–", ...(doubtful ? [html("span", {class: "doubtful"}, "doubtful")] : [])),
    ...sides.map(([value, outcome, began]) => outcome === "right" ? html("td", {}, value || "–")
      : html("td", {class: began ? "error began" : "error"}, value ? `${value} (${outcome})` : `(${outcome})`)));
}

function article(dialogue) {
  const heads = ["Slot", "Gold", ...($("alone") ? ["A", "B"] : ["Predicted"])];
  return html("article", {}, html("h3", {}, dialogue.id), ...dialogue.turns.map((turn, number) => html("div",
    {class: `turn${turn.rows.some(row => row[3][2]) ? " began" : ""}${isHit(turn) ? " hit" : ""}`},
    html("div", {}, html("p", {class: "quiet"}, turn.system), html("p", {class: "user"}, `${number + 1}. ${turn.user}`)),
    html("table", {class: "rows"}, ...(number ? [] : [html("tr", {}, ...heads.map(head => html("th", {}, head)))]), ...turn.rows.map(slotRow)),
    ...(dialogue.inside ? [inside(dialogue.inside[number])] : []))));
}

function more() {
  $("dialogues").append(...matching.slice(shown, shown += PAGE).map(article));
  $("more").hidden = shown >= matching.length;
}

function filter() {
  matching = dialogues.filter(isMatch);
  shown = 0;
  $("count").textContent = `${matching.length.toLocaleString("en")} of ${dialogues.length.toLocaleString("en")} dialogues`;
  $("dialogues").replaceChildren();
  more();
}

document.forms[0].addEventListener("input", filter);
document.forms[0].addEventListener("submit", event => event.preventDefault());
$("more").addEventListener("click", more);
for (const link of document.querySelectorAll("[data-slot], [data-show]")) {
  link.addEventListener("click", () => {
    $("slot").value = link.dataset.slot ?? "";
    $("show").value = link.dataset.show ?? "error";
    filter();
  });
}
filter();
