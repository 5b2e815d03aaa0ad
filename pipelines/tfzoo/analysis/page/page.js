"use strict";
// Nodes come producers first. A box is one node, or the nodes of one role in a closed scope.
const nodes = JSON.parse(document.getElementById("nodes").textContent);
const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [190, 36, 16, 20];
const [FIRST_BOXES, MOST_FOUND, MOST_LETTERS] = [22, 30, 25];
const opened = new Set();
let selected = null;

// The keys of the scopes around a node, from the outside in.
for (const node of nodes) {
  const path = node.name.split("/").slice(0, -1);
  const scopes = path.map((_, depth) => `${node.role}:${path.slice(0, depth + 1).join("/")}/`);
  if (node.role === "input" || node.role === "output") node.scopes = [];
  else node.scopes = node.role === "model" ? scopes : [`${node.role}:`, ...scopes];
}

function gather() {
  const boxes = new Map();
  const boxOf = nodes.map((node) => {
    const scope = node.scopes.find((key) => !opened.has(key));
    const key = scope ?? node.name;
    if (!boxes.has(key)) boxes.set(key, { scope, role: node.role, nodes: [], parents: new Set() });
    boxes.get(key).nodes.push(node);
    return boxes.get(key);
  });
  nodes.forEach((node, index) => {
    for (const parent of node.parents) boxOf[index].parents.add(boxOf[parent]);
    boxOf[index].parents.delete(boxOf[index]);
    boxOf[index].last = index;
  });
  return [...boxes.values()].sort((a, b) => a.last - b.last);
}

// Each box goes below its parents, and near them. The model keeps to the left.
function place(boxes) {
  for (const box of boxes) {
    const above = [...box.parents].filter((parent) => parent.last < box.last);
    box.row = above.reduce((row, parent) => Math.max(row, parent.row + 1), 0);
    if (box.role === "training" && !above.length) box.row = boxes[boxes.indexOf(box) - 1]?.row ?? 0;
  }
  const rows = [];
  for (const box of boxes) (rows[box.row] ??= []).push(box);
  const side = (box) => Math.max(0, ["", "not needed", "loss", "training"].indexOf(box.role));
  const near = (box) => [...box.parents].find((parent) => "column" in parent)?.column ?? 0;
  rows.forEach((row) => {
    row.sort((a, b) => side(a) - side(b) || near(a) - near(b));
    let free = 0;
    for (const box of row) {
      box.column = Math.max(free, side(box) ? Math.max(1, near(box)) : 0);
      free = box.column + 1;
      box.x = GAP_X + 40 + box.column * (WIDTH + GAP_X);
      box.y = GAP_Y + box.row * (HEIGHT + GAP_Y);
    }
  });
}

function add(parent, tag, attributes = {}, text = "") {
  const space = parent instanceof SVGElement ? parent.namespaceURI : document.body.namespaceURI;
  const element = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

const shortened = (text) => (text.length > MOST_LETTERS ? `…${text.slice(-MOST_LETTERS)}` : text);
const shapeOf = (node) => (node.shape ? ` [${node.shape.join(", ").replaceAll("-1", "?")}]` : "");

function drawEdge(svg, from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH / 2, from.y + HEIGHT, to.x + WIDTH / 2, to.y];
  // An edge that skips rows in its own column swings round the boxes between.
  const swing = x1 === x2 && to.row !== from.row + 1 ? -WIDTH * 0.85 : 0;
  const d = `M${x1},${y1} C${x1 + swing},${y1 + GAP_Y} ${x2 + swing},${y2 - GAP_Y} ${x2},${y2}`;
  add(svg, "path", { d, class: to.role === "model" || to.role === "output" ? "" : "aside" });
}

function drawBox(svg, box) {
  const node = box.nodes.at(-1);
  const isScope = box.nodes.length > 1;
  const scopeName = box.scope?.slice(box.role.length + 1) || box.role;
  const name = isScope ? scopeName : node.name;
  const detail = isScope ? `${box.nodes.length} nodes` : node.op;
  const group = add(svg, "g", {
    "data-role": box.role,
    class: isScope ? "scope" : node === selected ? "selected" : "",
    transform: `translate(${box.x},${box.y})`,
  });
  add(group, "title", {}, name);
  add(group, "rect", { width: WIDTH, height: HEIGHT, rx: 6 });
  add(group, "text", { x: WIDTH / 2, y: 15 }, shortened(name));
  add(group, "text", { x: WIDTH / 2, y: 29 }, detail + (isScope && box.role !== "model" ? "" : shapeOf(node)));
  group.onclick = () => (isScope ? (opened.add(box.scope), redraw()) : select(node));
}

function redraw() {
  const boxes = gather();
  place(boxes);
  const svg = document.getElementById("graph");
  svg.replaceChildren();
  svg.setAttribute("width", boxes.reduce((most, box) => Math.max(most, box.x), 0) + WIDTH + GAP_X);
  svg.setAttribute("height", boxes.reduce((most, box) => Math.max(most, box.y), 0) + HEIGHT + GAP_Y);
  for (const box of boxes) for (const parent of box.parents) drawEdge(svg, parent, box);
  for (const box of boxes) drawBox(svg, box);
}

function select(node) {
  selected = node;
  const panel = document.getElementById("selected");
  panel.replaceChildren();
  add(panel, "p", {}, `${node.name}:0`);
  add(panel, "p", {}, `${node.op}${shapeOf(node)}, ${node.role}`);
  for (const scope of node.scopes) {
    opened.add(scope);
    const button = add(panel, "button", {}, `Close ${scope.slice(node.role.length + 1) || node.role}`);
    button.onclick = () => (opened.delete(scope), redraw());
  }
  redraw();
  document.querySelector("svg .selected")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

document.getElementById("search").oninput = (event) => {
  const wanted = event.target.value.toLowerCase();
  const fits = (node) => node.name.toLowerCase().includes(wanted) || node.op.toLowerCase() === wanted;
  const list = document.getElementById("found");
  list.replaceChildren();
  for (const node of wanted ? nodes.filter(fits).slice(0, MOST_FOUND) : []) {
    add(list, "p", {}, node.name + shapeOf(node)).onclick = () => select(node);
  }
};

// Scopes open a level at a time, the model's first, for as long as the picture stays small.
for (const role of ["model", "not needed", "loss"]) {
  for (;;) {
    const level = gather().filter((box) => box.role === role && box.nodes.length > 1);
    level.forEach((box) => opened.add(box.scope));
    if (level.length && gather().length <= FIRST_BOXES) continue;
    level.forEach((box) => opened.delete(box.scope));
    break;
  }
}
redraw();
