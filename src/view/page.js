// page.js: the selection, the controls, and what is kept when the page is loaded again.
'use strict';

/**
 * @typedef {object} Remembered
 * @property {number[]} numbers of clusters; the selection is the lowest node that holds them
 * @property {View[]} views
 * @property {number[]} range the first and last element of the spectrum, if it is zoomed
 * @property {number} scroll
 */

const MEMBER_ROWS = 10;
const STORAGE_KEY = `ringkm ${location.pathname}`;

/** @type {Zoomable[]} */
const pictures = [];
const spectrum = new Spectrum(one('#spectrum'));

/** @type {TreeNode | undefined} none until the reader chooses one */
let chosen;

/** @type {TreeNode | undefined} */
let listed;

/** @param {TreeNode} node */
function describe(node) {
  const share = data.rows > 0 ? ` (${printNumber(100 * node.size / data.rows, 3)}%)` : '';
  const rows = counted(node.size, 'row') + share;
  if (node.branches.length === 0) {
    return node.reach > 0 ? `${rows}\nRadius ${printNumber(node.reach, 3)}` : rows;
  }
  const members = counted(membersOf(node).length, 'cluster');
  return `${rows}\n${members}, merged at ${printNumber(node.reach, 3)}`;
}

/** @param {TreeNode} node */
function listMembers(node) {
  const body = one('#members tbody');
  listed = node;
  one('#members h2').textContent = `Largest clusters${node.parent ? ` in ${nodeName(node)}` : ''}`;
  body.replaceChildren();
  for (const member of membersOf(node).sort(largestFirst).slice(0, MEMBER_ROWS)) {
    const row = add(body, 'tr', {'data-n': member.number});
    add(add(row, 'td'), 'button', {}, String(member.number));
    add(row, 'td', {}, member.size.toLocaleString('en-US'));
    add(row, 'td', {}, printNumber(member.reach, 3));
    add(row, 'td', {}, topPeaks(centerOf(member), 6).map(elementName).join(', '));
  }
}

/**
 * @param {string} selector of a button
 * @param {TreeNode | undefined} node
 */
function leadTo(selector, node) {
  one(selector).toggleAttribute('disabled', !node);
  one(selector).onclick = () => choose(node);
}

/** @param {TreeNode} node */
function show(node) {
  one('#about h2').textContent = nodeName(node);
  one('#details').textContent = describe(node);
  leadTo('#parent', node.parent);
  leadTo('#larger', node.branches[0]);
  leadTo('#smaller', node.branches[1]);
  spectrum.show(centerOf(node));
  for (const picture of pictures) picture.select(node);

  // The list stays while the reader goes through it.
  if (node.branches.length > 0) listMembers(node);
  else if (!listed || commonNode(listed, node) !== listed) listMembers(nodes[nodes.length - 1]);
  for (const element of all('.panel, #members tbody tr')) {
    element.classList.toggle('selected', clusterOf(element) === node);
  }
}

/** @param {TreeNode | undefined} node */
function choose(node) {
  if (!node) return;
  chosen = node;
  show(node);
}

/**
 * @param {HTMLElement} figure
 * @param {(event: MouseEvent) => string} text what to say at the pointer, if anything
 */
function offerTips(figure, text) {
  const tip = one('#tip');
  const svg = one('svg', figure);
  svg.addEventListener('pointerleave', () => { tip.hidden = true; });
  svg.addEventListener('pointermove', (event) => {
    tip.textContent = event.buttons ? '' : text(event);
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.max(event.clientY - tip.offsetHeight - 10, 0)}px`;
  });
}

/**
 * @param {Element} figure
 * @param {string} text
 * @param {string} title
 * @param {() => void} action
 */
function addTool(figure, text, title, action) {
  const tools = figure.querySelector('.tools') || add(figure, 'div', {class: 'tools'});
  add(tools, 'button', {title, 'aria-label': title}, text).onclick = action;
}

/**
 * @param {Element} figure
 * @param {Node} svg
 */
function offerToSave(figure, svg) {
  addTool(figure, 'SVG', 'Save as SVG', () => {
    const file = new Blob([new XMLSerializer().serializeToString(svg)], {type: 'image/svg+xml'});
    const link = document.createElement('a');
    link.href = URL.createObjectURL(file);
    link.download = `ringkm-${figure.id}.svg`;
    link.click();
    URL.revokeObjectURL(link.href);
  });
}

/** @param {Zoomable} picture */
function connect(picture) {
  const {figure} = picture;
  pictures.push(picture);
  one('svg', figure).addEventListener('click', (event) => {
    if (!picture.dragged) choose(picture.pick(event));
  });
  offerTips(figure, (event) => {
    const node = picture.pick(event);
    figure.classList.toggle('pointing', Boolean(node));
    return node ? `${nodeName(node)}\n${describe(node)}` : '';
  });
  addTool(figure, '+', 'Zoom in', () => picture.zoomBy(2, picture.focus()));
  addTool(figure, '\u2212', 'Zoom out', () => picture.zoomBy(0.5, picture.focus()));
  addTool(figure, 'Fit', 'Show all', () => picture.look({zoom: 1, x: 0, y: 0}));
}

function connectControls() {
  const field = /** @type {HTMLInputElement} */ (one('#find'));
  field.addEventListener('input', () => field.setCustomValidity(''));
  one('#about form').addEventListener('submit', (event) => {
    const cluster = byNumber.get(Number(field.value.replace(/[,#]/g, '')));
    event.preventDefault();
    choose(cluster);
    field.setCustomValidity(cluster ? '' : 'No cluster of that number is shown.');
    field.reportValidity();
  });
  for (const list of [one('#members'), one('#centers')]) {
    list.addEventListener('click', (event) => {
      const entry = /** @type {Element} */ (event.target).closest('[data-n]');
      if (entry) choose(clusterOf(entry));
    });
  }
  offerTips(spectrum.figure, (event) => spectrum.describe(event));
  addTool(spectrum.figure, 'Fit', 'Show all', () => spectrum.narrow(0, Infinity));
  offerToSave(spectrum.figure, one('#spectrum svg'));
}

/** @returns {Storage | undefined} none in a sandboxed frame, or where the reader forbids it */
function storage() {
  try {
    return sessionStorage;
  } catch (refusal) {
    return undefined;
  }
}

/**
 * A later snapshot of a fit has another tree, so a node is known by its branches' largest clusters.
 * @param {Storage} store
 */
function keepAcrossLoads(store) {
  /** @type {Remembered | null} */
  const before = JSON.parse(store.getItem(STORAGE_KEY) || 'null');
  if (before) {
    const known = before.numbers.flatMap((number) => byNumber.get(number) || []);
    if (known.length > 0) choose(known.reduce(commonNode));
    before.views.forEach((view, i) => view.zoom > 1 && pictures[i].look(view));
    if (before.range.length > 0) spectrum.narrow(before.range[0], before.range[1]);
    scrollTo(0, before.scroll);
  }
  addEventListener('pagehide', () => {
    /** @type {Remembered} */
    const now = {
      numbers: chosen ? [chosen, ...chosen.branches].map((node) => node.number) : [],
      views: pictures.map((picture) => picture.view),
      range: spectrum.isWhole() ? [] : [spectrum.first, spectrum.last],
      scroll: scrollY,
    };
    store.setItem(STORAGE_KEY, JSON.stringify(now));
  });
}

function start() {
  // Saved pictures are those of ringkm_plot, whatever is done to them here.
  const originals = all('main figure').map((figure) =>
    ({figure, svg: one('svg', figure).cloneNode(true)}));

  if (clusters.length > 0) {
    const store = storage();
    one('#selection').hidden = one('#members').hidden = false;
    one('#members').classList.toggle('unmeasured', clusters.every(({reach}) => reach === 0));
    connect(new ClusterMap(one('#map')));
    connect(new ClusterTree(one('#tree')));
    connectControls();
    show(/** @type {TreeNode} */ (byNumber.get(nodes[nodes.length - 1].number)));
    if (store) keepAcrossLoads(store);
  }
  for (const {figure, svg} of originals) offerToSave(figure, svg);
}

start();
