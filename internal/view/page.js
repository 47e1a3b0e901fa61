"use strict";

// The address says what is open: #cycle-PART-NUMBER, #stuck-PART or #name-PART=NAME.
// Names come from the scheduler, so they only ever become text nodes.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function link(href, text, className = "") {
  return Object.assign(element("a", className, text), { href });
}

// go opens an address, and does so again if that is open already.
function go(hash) {
  location.replace(hash);
  follow();
}

// The chart

const pointsOf = article => [...article.querySelectorAll("svg a")];
const hashOf = point => point.getAttribute("href");

function markOpenPoint(article) {
  const points = pointsOf(article);
  const open = points.find(p => hashOf(p) === location.hash);
  // The chart is one stop for Tab.
  const stop = open ?? points.find(p => p.tabIndex === 0) ?? points[0];
  for (const p of points) {
    p.tabIndex = p === stop ? 0 : -1;
    p.toggleAttribute("aria-current", p === open);
  }
  listNeighbours(article, open);
  return open;
}

function centreOf(point) {
  const box = point.getBoundingClientRect();
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

function pointsNear(article, at, radius) {
  const distanceOf = ({ x, y }) => Math.hypot(x - at.x, y - at.y);
  return pointsOf(article)
    .map(point => ({ point, distance: distanceOf(centreOf(point)) }))
    .filter(near => near.distance <= radius)
    .sort((a, b) => a.distance - b.distance)
    .map(near => near.point);
}

function listNeighbours(article, open) {
  const others = open ? pointsNear(article, centreOf(open), 6).filter(p => p !== open).slice(0, 12) : [];
  const links = others.flatMap(p => [" ", link(hashOf(p), p.getAttribute("aria-label"))]);
  article.querySelector(".neighbours")?.replaceChildren(...(others.length ? ["Also at this point:", ...links] : []));
}

// Points overlap, so a click goes to the nearest centre and not to the one on top.
function clickChart(article, event) {
  const isFromKeyboard = event.detail === 0;
  const point = isFromKeyboard ? event.target.closest("a") : pointsNear(article, event, 14)[0];
  if (point) {
    event.preventDefault();
    go(hashOf(point));
  }
}

function closeCycle() {
  const point = document.querySelector("svg a[aria-current]");
  go("#closed");
  point?.focus({ preventScroll: true });
}

function pressKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  if (event.key === "Escape" && document.querySelector(".waterfall:target, .absent:not([hidden])")) {
    closeCycle();
    return;
  }
  const from = event.target.closest("svg a") ?? document.querySelector("svg a[aria-current]");
  if (!from) return;
  const points = pointsOf(from.closest("article"));
  const at = points.indexOf(from);
  const steps = { ArrowLeft: at - 1, ArrowRight: at + 1 };
  // Elsewhere these two scroll the page.
  if (from === event.target) Object.assign(steps, { Home: 0, End: points.length - 1 });
  const next = points[steps[event.key]];
  if (next) {
    event.preventDefault();
    go(hashOf(next));
  }
}

function sayIfAbsent(article) {
  const [, part, number] = location.hash.match(/^#cycle-(\d+)-(\d+)$/) ?? [];
  const note = article.querySelector(".absent");
  note.hidden = part !== article.dataset.part || document.getElementById(location.hash.slice(1)) !== null;
  if (note.hidden) return;
  note.textContent = `Cycle ${number} is not on this page, which has only the slowest kept cycle of each moment. ` +
    `If it was kept in a recording, probe report FILE --cycle ${number} shows it.`;
  note.scrollIntoView({ block: "center" });
}

// Names

const directories = new Map();

// directoryOf parses a part's names when they are first needed, since there may be many thousands.
function directoryOf(article) {
  if (!directories.has(article)) {
    directories.set(article, JSON.parse(article.querySelector("search script").textContent));
  }
  return directories.get(article);
}

const hashOfName = (article, name) => `#name-${article.dataset.part}=${encodeURIComponent(name)}`;

function drawTable(article, { Heads, Rows }) {
  const classOf = i => (Heads[i].Numeric ? "number" : "");
  const content = (text, i) => (Heads[i].IsName && text ? link(hashOfName(article, text), text, "name") : text);
  const heads = element("tr", "", ...Heads.map((head, i) => element("th", classOf(i), head.Text)));
  const rows = (Rows ?? []).map(row => element("tr", "", ...row.map((text, i) => element("td", classOf(i), content(text, i)))));
  return element("table", "", heads, ...rows);
}

function drawSection(article, section) {
  const paragraphs = (texts, className) => (texts ?? []).map(text => element("p", className, text));
  const table = section.Table ? [drawTable(article, section.Table)] : [];
  return element("section", "", element("h3", "", section.Title),
    ...paragraphs(section.Lines, ""), ...table, ...paragraphs(section.Notes, "faint"));
}

// lookUp answers for the name that was typed, with or without its namespace, or else for the only one that holds that text.
function lookUp(article, typed) {
  const { Answers, LeftOut } = directoryOf(article);
  const wanted = typed.trim().toLowerCase();
  const matches = wanted ? Answers.filter(a => a.Name.toLowerCase().includes(wanted)) : [];
  const namesakes = matches.filter(a => a.Name.toLowerCase().endsWith("/" + wanted));
  const only = list => (list.length === 1 ? list[0] : undefined);
  const answer = matches.find(a => a.Name === typed.trim()) ?? only(namesakes) ?? only(matches);
  article.querySelector(".answer").replaceChildren(...(answer?.Sections ?? []).map(s => drawSection(article, s)));

  const others = matches.filter(a => a !== answer);
  const shown = others.slice(0, 20);
  const said = shown.flatMap(a => [link(hashOfName(article, a.Name), a.Name, "name"), " "]);
  if (others.length > shown.length) said.push(`and ${others.length - shown.length} more`);
  if (answer && others.length) said.unshift("Also: ");
  if (wanted && !matches.length) said.push("This page has no such name. That does not mean that the scheduler never had it.");
  if (wanted && LeftOut) said.push(` ${LeftOut} names did not fit on this page.`);
  article.querySelector(".matches").replaceChildren(...said);
}

function openName(article) {
  const prefix = `#name-${article.dataset.part}=`;
  const input = article.querySelector("search input");
  if (!input || !location.hash.startsWith(prefix)) return;
  // Unlike decodeURIComponent, this takes a broken address too.
  input.value = new URLSearchParams("name=" + location.hash.slice(prefix.length)).get("name");
  lookUp(article, input.value);
  input.scrollIntoView();
  input.focus({ preventScroll: true });
}

// Tables

// sortBy puts the largest numbers or the first texts on top, and the next time the others.
function sortBy(head) {
  const heads = [...head.parentNode.cells];
  const numberIndex = heads.filter(h => h.matches(".number")).indexOf(head);
  const first = numberIndex >= 0 ? "descending" : "ascending";
  const order = head.ariaSort === first ? { ascending: "descending", descending: "ascending" }[first] : first;
  for (const h of heads) h.ariaSort = h === head ? order : null;

  const numberOf = row => Number(row.dataset.values.split(",")[numberIndex]);
  const textOf = row => row.cells[head.cellIndex].textContent;
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  const compare = numberIndex >= 0 ? (a, b) => numberOf(a) - numberOf(b) : (a, b) => byText(textOf(a), textOf(b));
  const body = head.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(order === "ascending" ? compare : (a, b) => compare(b, a)));
}

function toggleRows(button) {
  const table = button.previousElementSibling;
  const isShort = table.classList.toggle("short");
  button.ariaExpanded = String(!isShort);
  button.textContent = isShort ? `Show all ${table.tBodies[0].rows.length} rows` : "Show fewer rows";
}

// The page

const articles = document.querySelectorAll("article");

function follow() {
  for (const article of articles) {
    markOpenPoint(article)?.focus({ preventScroll: true });
    sayIfAbsent(article);
    openName(article);
  }
}

function click(event) {
  const within = selector => event.target.closest(selector);
  if (within("svg")) clickChart(within("article"), event);
  else if (within("th button")) sortBy(within("th"));
  else if (within(".more")) toggleRows(within(".more"));
  else if (within(".close")) {
    event.preventDefault();
    closeCycle();
  } else if (within("a")?.hash === location.hash) {
    // No hashchange follows.
    setTimeout(follow);
  }
}

addEventListener("click", click);
addEventListener("keydown", pressKey);
addEventListener("input", event => lookUp(event.target.closest("article"), event.target.value));
addEventListener("hashchange", follow);
// The browser moves the focus to the address's target as it loads, so this comes after that.
addEventListener("load", follow);
