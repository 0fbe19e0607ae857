// zoom.js: a picture of nodes to zoom, drag and point at.
'use strict';

/**
 * A point p of the picture is shown at p times zoom, plus (x, y).
 * @typedef {{zoom: number, x: number, y: number}} View
 */

const MAX_ZOOM = 40;

/** How far from a node the pointer may be, in the picture's units. */
const PICK_REACH = 16;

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
    this.maxZoom = MAX_ZOOM;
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
    const zoom = Math.max(1, Math.min(this.view.zoom * factor, this.maxZoom));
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
    let [nearest, least] = [-1, PICK_REACH];
    for (let index = 0; index < this.places.length; index++) {
      const gap = this.gap(index, pointer);
      if (gap < least) [nearest, least] = [index, gap];
    }
    return nodes[nearest];
  }

  /**
   * @param {number} index of a node
   * @param {Point} pointer
   */
  gap(index, pointer) {
    const {x, y} = this.shown(this.places[index]);
    return Math.hypot(x - pointer.x, y - pointer.y);
  }

  /** @param {TreeNode} node */
  select(node) {
    const place = this.places[node.index];
    this.selected = node;
    this.drawRing();
    if (!place || this.holds(this.shown(place))) return;

    const {zoom} = this.view;
    const middle = this.focus();
    this.look({zoom, x: middle.x - place.x * zoom, y: middle.y - place.y * zoom});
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
