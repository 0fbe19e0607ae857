// zoom.js: the map and the tree as pictures to zoom, drag and point at.
'use strict';

/**
 * A point p of the picture is shown at p times zoom, plus (x, y).
 * @typedef {{zoom: number, x: number, y: number}} View
 */

const MAX_ZOOM = 40;

class Zoomable {
  /**
   * @param {HTMLElement} figure
   * @param {Box} box the part of the picture that moves
   * @param {string} moving selects the elements in it
   */
  constructor(figure, box, moving) {
    this.figure = figure;
    this.box = box;
    /** @type {View} */
    this.view = {zoom: 1, x: 0, y: 0};
    /** @type {Point[]} of the nodes that the picture shows, by index */
    this.places = [];
    /** @type {TreeNode | undefined} */
    this.selected = undefined;
    this.dragged = false;
    this.waitingToDraw = false;

    const [width, height] = [box.right - box.left, box.bottom - box.top];
    const viewBox = `${box.left} ${box.top} ${width} ${height}`;
    const parts = figure.querySelectorAll(moving);
    this.window = add(one('svg', figure), 'svg', {x: box.left, y: box.top, width, height, viewBox});
    this.window.append(...parts);
    this.marks = add(this.window, 'g', {class: 'marks'});
    this.ring = add(this.marks, 'circle', {class: 'ring'});
    this.listen();
  }

  listen() {
    const svg = one('svg', this.figure);
    svg.addEventListener('wheel', (event) => {
      // The wheel alone scrolls the page.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const turn = Math.max(-40, Math.min(event.deltaY, 40));
      this.zoomBy(Math.exp(-turn / 100), pointerIn(this.figure, event));
    }, {passive: false});
    svg.addEventListener('dblclick', (event) => this.zoomBy(2, pointerIn(this.figure, event)));

    /** @type {Point | undefined} */
    let grip;
    svg.addEventListener('pointerdown', (event) => {
      grip = pointerIn(this.figure, event);
      this.dragged = false;
    });
    window.addEventListener('pointerup', () => { grip = undefined; });
    window.addEventListener('pointermove', (event) => {
      if (!grip || event.buttons !== 1 || this.view.zoom === 1) return;
      const at = pointerIn(this.figure, event);
      const [dx, dy] = [at.x - grip.x, at.y - grip.y];
      if (!this.dragged && Math.hypot(dx, dy) < 4) return;
      this.dragged = true;
      grip = at;
      this.look({zoom: this.view.zoom, x: this.view.x + dx, y: this.view.y + dy});
    });
  }

  /**
   * @param {number} factor
   * @param {Point} still the point that stays where it is
   */
  zoomBy(factor, still) {
    const zoom = Math.max(1, Math.min(this.view.zoom * factor, MAX_ZOOM));
    const growth = zoom / this.view.zoom;
    this.look({
      zoom,
      x: still.x - (still.x - this.view.x) * growth,
      y: still.y - (still.y - this.view.y) * growth,
    });
  }

  /** @returns {Point} the selection if it is in sight, or else the middle */
  focus() {
    const place = this.selected && this.places[this.selected.index];
    const {left, top, right, bottom} = this.box;
    if (place && this.holds(this.shown(place))) return this.shown(place);
    return {x: (left + right) / 2, y: (top + bottom) / 2};
  }

  /** @param {View} view which is moved as far as it takes to fill the box */
  look({zoom, x, y}) {
    const {left, top, right, bottom} = this.box;
    this.view = {
      zoom,
      x: Math.max(right * (1 - zoom), Math.min(x, left * (1 - zoom))),
      y: Math.max(bottom * (1 - zoom), Math.min(y, top * (1 - zoom))),
    };
    if (this.waitingToDraw) return;
    this.waitingToDraw = true;
    requestAnimationFrame(() => {
      this.waitingToDraw = false;
      this.figure.classList.toggle('zoomed', this.view.zoom > 1);
      this.draw();
      this.drawRing();
    });
  }

  /**
   * @param {Point} place
   * @returns {Point}
   */
  shown({x, y}) {
    return {x: x * this.view.zoom + this.view.x, y: y * this.view.zoom + this.view.y};
  }

  /** @param {Point} point */
  holds({x, y}) {
    return x >= this.box.left && x <= this.box.right && y >= this.box.top && y <= this.box.bottom;
  }

  /**
   * @param {MouseEvent} event
   * @returns {TreeNode | undefined} the node at or near the pointer
   */
  pick(event) {
    const pointer = pointerIn(this.figure, event);
    if (!this.holds(pointer)) return undefined;
    let [nearest, least] = [-1, 16];
    this.places.forEach((place, index) => {
      const {x, y} = this.shown(place);
      const distance = Math.hypot(x - pointer.x, y - pointer.y);
      if (distance < least) [nearest, least] = [index, distance];
    });
    return nodes[nearest];
  }

  /** @param {TreeNode} node */
  select(node) {
    this.selected = node;
    this.drawRing();
  }

  drawRing() {
    const place = this.selected && this.places[this.selected.index];
    const {x, y} = this.shown(place || {x: 0, y: 0});
    assign(this.ring, {cx: x, cy: y, r: place ? this.ringRadius() : 0});
  }

  /** @returns {number} */
  ringRadius() {
    return this.selected && this.selected.branches.length > 0 ? 4 : 8;
  }

  /** Brings the picture into line with the view. */
  draw() {}
}

/** @param {Element} element that stands for a cluster */
function clusterOf(element) {
  return /** @type {TreeNode} */ (byNumber.get(Number(element.getAttribute('data-n'))));
}

/**
 * @param {Element} mark a circle, or a path that starts at its place
 * @returns {Point}
 */
function placeOf(mark) {
  const [x, y] = mark.hasAttribute('d') ?
    numbersIn(mark, 'd') : ['cx', 'cy'].map((name) => Number(mark.getAttribute(name)));
  return {x, y};
}

class ClusterMap extends Zoomable {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    super(figure, frameOf(figure), '.dots, .labels');
    /** @type {SVGCircleElement[]} by index */
    this.dots = [];
    for (const dot of all('#map .dots circle')) {
      this.dots[clusterOf(dot).index] = /** @type {SVGCircleElement} */ (dot);
    }
    this.places = this.dots.map(placeOf);
  }

  /** Dots and labels move apart, and keep their sizes. */
  draw() {
    this.dots.forEach((dot, index) => {
      ({x: dot.cx.baseVal.value, y: dot.cy.baseVal.value} = this.shown(this.places[index]));
    });
    for (const label of all('#map .labels text')) {
      const place = this.places[clusterOf(label).index];
      const {x, y} = this.shown(place);
      assign(label, {transform: `translate(${x - place.x} ${y - place.y})`});
    }
    this.drawAxis('x', this.box.left, this.box.right);
    this.drawAxis('y', this.box.bottom, this.box.top);
  }

  /**
   * @param {'x' | 'y'} axis
   * @param {number} from
   * @param {number} to
   */
  drawAxis(axis, from, to) {
    const whole = numbersIn(one('.dots', this.figure), `data-${axis}`);
    const [low, high] = [from, to].map((end) => valueAt(
      {low: whole[0], high: whole[1], from, to}, (end - this.view[axis]) / this.view.zoom));
    drawTicks(this.figure, axis, roundTicks({low, high, from, to}, this.view.zoom > 1 ? 70 : 55));
  }

  /** @param {TreeNode} node */
  select(node) {
    const members = new Set(node.branches.length > 0 ? membersOf(node) : []);
    this.dots.forEach((dot, index) => dot.classList.toggle('member', members.has(nodes[index])));
    one('.dots', this.figure).classList.toggle('narrowed', members.size > 0);
    super.select(node);
  }

  ringRadius() {
    return this.selected ? this.dots[this.selected.index].r.baseVal.value + 2 : 0;
  }
}

class ClusterTree extends Zoomable {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    super(figure, {left: 0, top: 48, right: 600, bottom: 560}, '.drawing');
    this.drawing = one('.drawing', figure);
    this.branches = all('#tree .branches path');
    for (const leaf of all('#tree .leaves > *')) this.places[clusterOf(leaf).index] = placeOf(leaf);
    this.places.push(...this.branches.map(placeOf));

    /** @type {[Element, number][]} groups of lines, each with its width before any zoom */
    this.widths = all('#tree .branches, #tree .trunk, #tree .leaves')
      .map((group) => [group, numbersIn(group, 'stroke-width')[0]]);
    this.highlight = add(this.drawing, 'path', {class: 'marks'});
    one('.leaves', figure).before(this.highlight);
  }

  /** Lines grow more slowly than the gaps between them. */
  draw() {
    const {zoom, x, y} = this.view;
    assign(this.drawing, {transform: `translate(${x} ${y}) scale(${zoom})`});
    for (const [group, width] of this.widths) {
      assign(group, {'stroke-width': Math.min(width, Math.max(width, 1) / zoom ** 0.8)});
    }
    this.highlight.style.strokeWidth = String(1.8 * numbersIn(this.widths[0][0], 'stroke-width')[0]);
  }

  /** @param {TreeNode} node */
  select(node) {
    const merges = subtree(node).filter((below) => below.branches.length > 0);
    const paths = merges.map(({index}) => this.branches[index - clusters.length].getAttribute('d'));
    assign(this.highlight, {d: paths.join('')});
    this.draw();
    super.select(node);
  }
}
