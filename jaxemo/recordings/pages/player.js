"use strict";
// A canvas shows what is in view. Over it, a sheet as wide as the zoom makes it has a button for
// each stretch, so that scrolling, focus and screen readers are the browser's own.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const { seconds, labels, colours, dimensions, reach, peaksPerSecond, lanes, stretches } =
  JSON.parse($("#data").textContent);
const [scroller, sheet, overview] = ["#scroller", "#sheet", "#overview"].map($);

const RULER = 24, BAND = 22, GAP = 10, STRIP = 14; // heights in pixels
const WAVE = lanes.length > 1 ? 130 : 190;
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const FIRST_SCALE = 20; // pixels for each second, unless half of that shows all
const LEAST_SPAN = 4; // seconds in view
const LONGEST_JOIN = 2; // seconds of pause that a curve runs across
const INK = "#1c1e21", QUIET = "#5c636b";

let zoom = 1; // the sheet's width, in views
let chosen = null; // a stretch
let stopAt = null; // the end of the stretch that plays alone
let alone = null; // the label that is shown alone
let drawnStart = 0; // the time at the view's left edge, which a resize must keep
let wasInView = true; // the view follows the playhead, unless the reader has scrolled away

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = (time) => `${(100 * time) / seconds}%`;
const laneTop = (lane) => RULER + lane * (BAND + WAVE + GAP);
const isShown = (stretch) => alone === null || stretch.label === alone;
const viewStart = () => (scroller.scrollLeft / sheet.offsetWidth) * seconds;
const isInView = (time) => time >= viewStart() && time <= viewStart() + seconds / zoom;

function bytes(base64) {
  const text = atob(base64), result = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) result[at] = text.charCodeAt(at);
  return result;
}

function element(tag, properties, style = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

function clock(time, decimals = 1) {
  const rounded = Number(time.toFixed(decimals)), minutes = Math.floor(rounded / 60);
  const head = minutes < 60 ? minutes
    : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${head}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

function describe({ label, lane, start, end }) {
  const where = lanes.length > 1 ? `${lanes[lane].name}, ` : "";
  return `${labels[label]}, ${where}${clock(start)} to ${clock(end)}`;
}

// Playing. There is a player for each channel. They run together, and a stretch mutes the others.

const players = all("audio");
const now = () => players[0].currentTime;

function seek(time) {
  for (const each of players) each.currentTime = clamp(time, 0, seconds);
  wasInView = true;
}

function play(stretch = null) {
  stopAt = stretch && stretch.end;
  seek(stretch ? stretch.start : now() < seconds - 0.05 ? now() : 0);
  players.forEach((each, sound) => {
    each.muted = stretch !== null && lanes[stretch.lane].sound !== sound;
    each.play().catch((error) => {
      if (error.name !== "AbortError") $(".hint").textContent = `Cannot play: ${error.message}`;
    });
  });
  if (stretch) choose(stretch);
}

const pause = () => players.forEach((each) => each.pause());
const toggle = () => (players[0].paused ? play() : pause());

function step(direction) {
  const ordered = direction > 0 ? stretches : [...stretches].reverse();
  const isBeyond = (each) => chosen ? direction * (each.index - chosen.index) > 0
    : direction > 0 ? each.end > now() : each.start < now();
  const found = ordered.find((each) => isShown(each) && isBeyond(each));
  if (found) play(found);
  if (found && sheet.contains(document.activeElement)) found.button.focus({ preventScroll: true });
}

function choose(stretch) {
  const last = chosen ?? stretches[0];
  Object.assign(last.button, { tabIndex: -1, ariaCurrent: null });
  chosen = stretch;
  (chosen ?? stretches[0]).button.tabIndex = 0;
  if (!chosen) return;
  chosen.button.ariaCurrent = "true";
  const bar = (name, left, width, background, text) => [
    element("span", { textContent: name }),
    element("div", { className: "track" }, {}, [
      element("div", {}, { marginLeft: `${100 * left}%`, width: `${100 * width}%`, background }),
    ]),
    element("span", { className: "number", textContent: text }),
  ];
  const bars = [
    ...chosen.p.map((p, at) => p !== null && bar(labels[at], 0, p, colours[at], `${Math.round(100 * p)}%`)),
    ...chosen.values.map((value, at) => value !== null && bar(dimensions[at],
      0.5 + Math.min(value, 0) / reach / 2, Math.abs(value) / reach / 2, INK, value.toFixed(2))),
  ];
  $("#detail").replaceChildren(
    element("p", { textContent: describe(chosen) }),
    element("div", { className: "bars" }, {}, bars.filter(Boolean).flat()),
    element("small", { className: "quiet", textContent: `Its row starts at ${+chosen.start.toFixed(3)} s.` }),
  );
}

function follow() {
  const time = now(), isPlaying = !players[0].paused;
  if (isPlaying && stopAt !== null && time >= stopAt) {
    pause();
    seek(stopAt);
  }
  const isUnder = (each) => each.start <= time && time < each.end;
  if (isPlaying && stopAt === null && !(chosen && isUnder(chosen))) {
    const under = stretches.find(isUnder);
    if (under) choose(under);
  }
  if (wasInView && !isInView(time)) scrollTo(time, 0.1);
  $("#playhead").style.left = percent(Math.min(time, seconds));
  $("#time").textContent = clock(Math.min(time, seconds));
  $("#play").textContent = players[0].paused ? "Play" : "Pause";
}

let frame;
function animate() {
  cancelAnimationFrame(frame);
  follow();
  if (!players[0].paused) frame = requestAnimationFrame(animate);
}

// The view.

function scrollTo(time, place) {
  scroller.scrollLeft = (time / seconds) * sheet.offsetWidth - place * scroller.clientWidth;
  wasInView = isInView(now());
}

// The time at `place`, from 0 to 1 across the view, stays where it is: by default the playhead's.
function zoomBy(factor, place = isInView(now()) ? ((now() - viewStart()) * zoom) / seconds : 0.5) {
  const time = viewStart() + (place * seconds) / zoom;
  zoom = clamp(zoom * factor, 1, Math.max(1, seconds / LEAST_SPAN));
  sheet.style.width = `${100 * zoom}%`;
  scrollTo(time, place);
  drawView();
}

function penOf(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

function drawView() {
  const pen = penOf($("#waves"), laneTop(lanes.length) - GAP);
  const width = scroller.clientWidth, start = viewStart(), span = seconds / zoom;
  drawnStart = start;
  const view = { width, start, span, x: (time) => ((time - start) / span) * width };
  const tick = TICKS.find((each) => (each / span) * width > 70) ?? seconds;
  for (let count = Math.floor(start / tick); count * tick < start + span; count++) {
    const x = Math.round(view.x(count * tick));
    pen.fillStyle = "#d6d9dd";
    pen.fillRect(x, 2, 1, RULER - 2);
    pen.fillStyle = QUIET;
    const text = clock(count * tick, tick < 1 ? 1 : 0);
    if (x >= 0 && x + 4 + pen.measureText(text).width < width) pen.fillText(text, x + 4, RULER / 2);
  }
  lanes.forEach((lane, at) => {
    pen.save();
    pen.translate(0, laneTop(at));
    const near = lane.stretches.filter((each) =>
      each.end > start - LONGEST_JOIN && each.start < start + span + LONGEST_JOIN);
    const shown = near.filter(isShown), isCrowded = shown.length > width / 12;
    drawClasses(pen, view, lane, shown, isCrowded && dimensions.length > 0);
    drawCurves(pen, view, shown, isCrowded);
    if (lanes.length > 1) note(pen, lane.name, 6, BAND + 12, INK);
    pen.restore();
  });
  Object.assign($("#window").style, { left: percent(start), width: percent(span) });
  overview.hidden = zoom === 1;
}

function drawClasses(pen, { width, start, span, x }, lane, shown, isPlain) {
  pen.fillStyle = "#f5f6f8";
  pen.fillRect(0, 0, width, BAND + WAVE);
  const columns = Array(width).fill("#c4c8ce");
  for (const { start, end, label } of shown) {
    const left = x(start), length = x(end) - left, wide = length > 6 ? length - 1 : length;
    const covered = [left, x(end)].map((each) => Math.max(0, Math.round(each)));
    if (!isPlain) columns.fill(colours[label], ...covered);
    pen.fillStyle = `${colours[label]}20`;
    if (!isPlain) pen.fillRect(left, BAND, wide, WAVE);
    pen.fillStyle = colours[label];
    pen.fillRect(left, 0, wide, BAND);
    const from = Math.max(left, 0) + 4, text = fitted(pen, labels[label], x(end) - from - 3);
    pen.fillStyle = isDark(colours[label]) ? "white" : "black";
    pen.fillText(text, from, BAND / 2 + 1);
  }
  pen.globalAlpha = dimensions.length ? 0.6 : 0.85;
  columns.forEach((colour, column) => {
    const [first, last] = [column, column + 1].map((each) =>
      Math.floor((start + (each * span) / width) * peaksPerSecond));
    let peak = lane.peaks[first] ?? 0;
    for (let at = first; at < last; at++) if (lane.peaks[at] > peak) peak = lane.peaks[at];
    const height = Math.max(1, (peak / 255) * (WAVE - 12));
    pen.fillStyle = colour;
    pen.fillRect(column, BAND + (WAVE - height) / 2, 1, height);
  });
  pen.globalAlpha = 1;
}

// A level over each stretch. Where stretches are too narrow for that, their running mean.
function drawCurves(pen, { width, x }, shown, isCrowded) {
  const y = (value) => BAND + WAVE / 2 - (value / reach) * (WAVE / 2 - 10);
  dimensions.forEach((_, dimension) => {
    const rated = shown.filter((each) => each.values[dimension] !== null);
    pen.beginPath();
    let last = -Infinity;
    const to = (left, value, isJoined) => pen[isJoined ? "lineTo" : "moveTo"](left, y(value));
    for (const { start, end, values } of isCrowded ? [] : rated) {
      to(x(start), values[dimension], start - last <= LONGEST_JOIN);
      to(x((last = end)), values[dimension], true);
    }
    for (let left = 0; isCrowded && left <= width; left += 4) {
      let sum = 0, total = 0;
      for (const { start, end, values } of rated) {
        const weight = Math.max(0, 16 - Math.abs(x((start + end) / 2) - left)) * (end - start);
        sum += weight * values[dimension];
        total += weight;
      }
      if (total) to(left, sum / total, left - last === 4);
      if (total) last = left;
    }
    for (const [strokeStyle, lineWidth] of [["#ffffffd0", 4], [INK, 1.6]]) {
      pen.setLineDash(dimension && strokeStyle === INK ? [4, 3] : []);
      Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" }).stroke();
    }
  });
  pen.setLineDash([]);
  if (isCrowded && dimensions.length) note(pen, "curves: running mean", 6, BAND + WAVE - 10, QUIET);
  pen.textAlign = "right";
  for (const value of dimensions.length ? [-1, 0, 1] : []) note(pen, value, width - 4, y(value), QUIET);
  pen.textAlign = "left";
}

function note(pen, text, x, y, fillStyle) {
  Object.assign(pen, { fillStyle, strokeStyle: "white", lineWidth: 3, lineJoin: "round" });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function fitted(pen, text, room) {
  const first = (count) => [...text].slice(0, count).join("");
  const forms = room < 6 ? [] : [text, `${first(20)}…`, `${first(8)}…`, first(3), first(1)];
  return forms.find((each) => pen.measureText(each).width <= room) ?? "";
}

function isDark(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.substr(at, 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 130;
}

function drawAll() {
  overview.hidden = false;
  const pen = penOf($("#overview canvas"), STRIP * lanes.length + 10);
  const scale = overview.clientWidth / seconds;
  for (const { start, end, lane, label } of stretches.filter(isShown)) {
    pen.fillStyle = colours[label];
    pen.fillRect(start * scale, 5 + STRIP * lane, Math.max(0.5, (end - start) * scale), STRIP - 1);
  }
  drawView();
}

// Setting up.

for (const player of players) {
  const parts = [...player.children].map((each) => bytes(each.textContent));
  player.replaceChildren();
  player.src = URL.createObjectURL(new Blob(parts, { type: "audio/mpeg" }));
}
lanes.forEach((lane, at) => {
  lane.peaks = bytes(lane.peaks);
  lane.stretches = stretches.filter((each) => each.lane === at);
});
stretches.forEach((stretch, index) => {
  const name = describe(stretch);
  stretch.index = index;
  stretch.button = sheet.appendChild(element(
    "button",
    { title: name, ariaLabel: name, tabIndex: index ? -1 : 0, onclick: () => play(stretch) },
    { left: percent(stretch.start), width: percent(stretch.end - stretch.start),
      top: `${laneTop(stretch.lane)}px`, height: `${BAND + WAVE}px` },
  ));
});
sheet.style.height = `${laneTop(lanes.length) - GAP}px`;

for (const button of all("[data-stretch]")) {
  button.onclick = () => play(stretches[button.dataset.stretch]);
}
for (const button of all("[data-label]")) {
  button.onclick = () => {
    alone = alone === Number(button.dataset.label) ? null : Number(button.dataset.label);
    for (const each of all("[data-label]")) each.ariaPressed = alone !== null && each === button;
    drawAll();
  };
}
const actions = {
  play: toggle, previous: () => step(-1), next: () => step(1),
  in: () => zoomBy(2), out: () => zoomBy(0.5), fit: () => zoomBy(0),
};
for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = action;

const KEYS = { " ": "play", ArrowLeft: "previous", ArrowRight: "next", "+": "in", "=": "in", "-": "out" };
document.onkeydown = (event) => {
  // Space presses a button that the keyboard has reached, other than a stretch's.
  const isPress = event.key === " " && event.target.matches("button") && !sheet.contains(event.target);
  if (!KEYS[event.key] || isPress || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[KEYS[event.key]]();
};
document.onclick = (event) => {
  if (event.detail && !sheet.contains(event.target)) event.target.closest("button")?.blur();
};

const across = (event, box) => (event.clientX - box.getBoundingClientRect().left) / box.offsetWidth;
sheet.onclick = (event) => {
  if (event.target !== sheet) return;
  choose(null);
  seek(across(event, sheet) * seconds);
  if (!players[0].paused) play();
};
scroller.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // which a pinch sets too
  event.preventDefault();
  zoomBy(Math.exp(clamp(-event.deltaY / 100, -0.4, 0.4)), across(event, scroller));
}, { passive: false });
scroller.onscroll = () => {
  wasInView = isInView(now());
  drawView();
};
overview.onpointerdown = overview.onpointermove = (event) => {
  if (event.buttons !== 1) return;
  overview.setPointerCapture(event.pointerId);
  scrollTo(across(event, overview) * seconds, 0.5);
};
// Frames stop in a hidden tab, where a stretch must still end.
for (const type of ["play", "pause", "seeking", "timeupdate"]) players[0].addEventListener(type, animate);
window.onresize = () => {
  scrollTo(drawnStart, 0);
  drawAll();
};

drawAll();
const firstZoom = (seconds * FIRST_SCALE) / scroller.clientWidth;
zoomBy(firstZoom > 2 ? firstZoom : 1);
scrollTo(stretches[0].start, 0.1);
follow();
