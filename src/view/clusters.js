// clusters.js: the clusters, their tree and their centers, as page_data.c wrote them.
'use strict';

/**
 * @typedef {object} PageData
 * @property {number} rows
 * @property {number} dims
 * @property {number} splitAt
 * @property {number[][]} merges each a left node, a right node and a height
 * @property {number[][]} clusters each a number, size, radius, largest magnitude and end in centers
 * @property {string} centers
 * @property {number} levels
 */

/**
 * A cluster, or a merge of two nodes.
 * @typedef {object} TreeNode
 * @property {number} index in nodes
 * @property {number} number a cluster's own, or that of the largest cluster below
 * @property {number} size
 * @property {number} reach a cluster's radius, or the height of a merge
 * @property {TreeNode[]} branches none, or the one with more rows and then the other
 * @property {TreeNode} [parent]
 */

/** @type {PageData} */
const data = JSON.parse(one('#data').textContent || '');
const centerBytes = atob(data.centers);
const dimNames = all('#names li').map((item) => item.textContent || '');

/** @type {TreeNode[]} */
const clusters = data.clusters.map(([number, size, reach], index) =>
  ({index, number, size, reach, branches: []}));
const byNumber = new Map(clusters.map((cluster) => [cluster.number, cluster]));
const nodes = mergeClusters();

/**
 * @param {TreeNode} a
 * @param {TreeNode} b
 */
function largestFirst(a, b) {
  return b.size - a.size || a.number - b.number;
}

/** @returns {TreeNode[]} the clusters, and then the merges */
function mergeClusters() {
  const made = clusters.slice();
  const largest = clusters.slice();
  for (const [left, right, reach] of data.merges) {
    const branches = [made[left], made[right]].sort(largestFirst);
    const [leader] = [largest[left], largest[right]].sort(largestFirst);
    const size = made[left].size + made[right].size;
    const node = {index: made.length, number: leader.number, size, reach, branches};
    made[left].parent = made[right].parent = node;
    made.push(node);
    largest.push(leader);
  }
  return made;
}

/**
 * @param {TreeNode} node
 * @returns {TreeNode[]} the node and all below it
 */
function subtree(node) {
  const found = [node];
  for (let i = 0; i < found.length; i++) found.push(...found[i].branches);
  return found;
}

/** @param {TreeNode} node */
function membersOf(node) {
  return subtree(node).filter((below) => below.branches.length === 0);
}

/**
 * @param {TreeNode} a
 * @param {TreeNode} b
 * @returns {TreeNode} the lowest node that holds both
 */
function commonNode(a, b) {
  while (a !== b) {
    if (a.index < b.index) a = a.parent || b;
    else b = b.parent || a;
  }
  return a;
}

/**
 * @param {Float64Array} sum
 * @param {TreeNode} cluster
 * @param {number} share
 */
function addCenter(sum, {index}, share) {
  const [, , , top, end] = data.clusters[index];
  let at = index === 0 ? 0 : data.clusters[index - 1][4];
  const next = () => {
    for (let number = 0, unit = 1; ; unit *= 128) {
      const byte = centerBytes.charCodeAt(at++);
      number += byte % 128 * unit;
      if (byte < 128) return number;
    }
  };
  for (let element = 0; at < end;) {
    const code = next();
    if (code === 0) element += next();
    else sum[element++] += (code % 2 ? -(code + 1) : code) / 2 / data.levels * top * share;
  }
}

/**
 * @param {TreeNode} node
 * @returns {Float64Array} the mean of its clusters' centers, by size unless all are empty
 */
function centerOf(node) {
  const members = membersOf(node);
  const sum = new Float64Array(data.dims);
  for (const member of members) {
    addCenter(sum, member, node.size > 0 ? member.size / node.size : 1 / members.length);
  }
  return sum;
}

/**
 * @param {Float64Array} center
 * @param {number} most
 * @returns {number[]} the elements of greatest magnitude, greatest first
 */
function topPeaks(center, most) {
  return Array.from(center.keys()).filter((element) => center[element] !== 0)
    .sort((a, b) => Math.abs(center[b]) - Math.abs(center[a]) || a - b).slice(0, most);
}

/** @param {number} element from 0 */
function elementName(element) {
  return dimNames.length > 0 ? dimNames[element] : String(element + 1);
}

/** @param {TreeNode} node named as in ringkm_tree */
function nodeName(node) {
  if (node.branches.length === 0) return `Cluster ${node.number}`;
  return `Node \u2212${node.index - clusters.length + 1}`;
}
