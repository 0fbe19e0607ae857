// pictures.js: how the map and the tree follow the view and the selection.
'use strict';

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
    this.radii = this.dots.map((dot) => dot.r.baseVal.value);
    this.spreadBy = 1;
  }

  /**
   * Of dots under the pointer, the largest lies on top.
   * @param {number} index
   * @param {Point} pointer
   */
  gap(index, pointer) {
    const gap = super.gap(index, pointer) - this.radii[index];
    return gap <= 0 ? -this.radii[index] : gap;
  }

  /** @param {number} zoom by which dots and labels move apart, keeping their sizes */
  spread(zoom) {
    this.spreadBy = zoom;
    this.dots.forEach((dot, index) => {
      dot.cx.baseVal.value = this.places[index].x * zoom;
      dot.cy.baseVal.value = this.places[index].y * zoom;
    });
    for (const label of all('#map .labels text')) {
      const {x, y} = this.places[clusterOf(label).index];
      assign(label, {transform: `translate(${x * (zoom - 1)} ${y * (zoom - 1)})`});
    }
  }

  draw() {
    const {zoom, x, y} = this.view;
    if (zoom !== this.spreadBy) this.spread(zoom);
    for (const group of all('#map .dots, #map .labels')) {
      assign(group, {transform: `translate(${x} ${y})`});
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
    return this.selected ? this.radii[this.selected.index] + 2 : 0;
  }
}

class ClusterTree extends Zoomable {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    super(figure, {left: 0, top: 48, right: 600, bottom: 560}, '.drawing');
    this.drawing = one('.drawing', figure);
    this.branches = all('#tree .branches path');
    this.maxZoom = Math.max(4, Math.min(clusters.length / 20, MAX_ZOOM));
    /** @type {Point[]} the outer ends of leaves that are drawn as bars, by index */
    this.tips = [];
    for (const leaf of all('#tree .leaves > *')) {
      const [, , x, y] = numbersIn(leaf, 'd');
      this.places[clusterOf(leaf).index] = placeOf(leaf);
      if (y !== undefined) this.tips[clusterOf(leaf).index] = {x, y};
    }
    this.places.push(...this.branches.map(placeOf));

    /** @type {[Element, number][]} groups of lines, each with its width before any zoom */
    this.widths = all('#tree .branches, #tree .trunk, #tree .leaves')
      .map((group) => [group, numbersIn(group, 'stroke-width')[0]]);
    this.highlight = add(this.drawing, 'path', {class: 'marks'});
    one('.leaves', figure).before(this.highlight);
  }

  /**
   * @param {number} index
   * @param {Point} pointer
   */
  gap(index, pointer) {
    if (!this.tips[index]) return super.gap(index, pointer);
    const [from, to] = [this.shown(this.places[index]), this.shown(this.tips[index])];
    const [dx, dy, px, py] = [to.x - from.x, to.y - from.y, pointer.x - from.x, pointer.y - from.y];
    const along = Math.max(0, Math.min((px * dx + py * dy) / (dx * dx + dy * dy), 1));
    return Math.hypot(px - along * dx, py - along * dy);
  }

  /** Lines and text grow more slowly than the gaps between them. */
  draw() {
    const {zoom, x, y} = this.view;
    assign(this.drawing, {transform: `translate(${x} ${y}) scale(${zoom})`});
    for (const [group, width] of this.widths) {
      assign(group, {'stroke-width': Math.min(width, Math.max(width, 1) / zoom ** 0.8)});
    }
    for (const text of all('#tree .drawing text')) assign(text, {'font-size': 11.5 / zoom ** 0.8});

    const [branchWidth] = numbersIn(one('.branches', this.figure), 'stroke-width');
    this.highlight.style.strokeWidth = String(1.8 * branchWidth);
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
