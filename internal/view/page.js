"use strict";
for (const chart of document.querySelectorAll("svg")) {
  const points = [...chart.querySelectorAll("a")];
  const mark = () => {
    const shown = points.find(p => p.getAttribute("href") === location.hash);
    for (const p of points) {
      p.setAttribute("tabindex", p === (shown ?? points[0]) ? "0" : "-1");
      p.toggleAttribute("aria-current", p === shown);
    }
  };
  chart.addEventListener("keydown", event => {
    const at = points.indexOf(event.target);
    const next = points[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: points.length - 1 }[event.key]];
    if (next && !event.altKey) {
      event.preventDefault();
      location.replace(next.getAttribute("href"));
      next.focus();
    }
  });
  addEventListener("hashchange", () => {
    mark();
    points.find(p => p.hasAttribute("aria-current"))?.focus({ preventScroll: true });
  });
  mark();
}
