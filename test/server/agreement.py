"""What holds for any model in the table fit(model) and the rows of the table t(id, v)."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score


def assert_sizes_are_counts(db, rows="t", unassigned=0):
    """Promise 2. Under unassigned=None, any number of rows may have no cluster: it is returned."""
    labels = f"ringkm_assign_rows('SELECT 0, v FROM {rows}', model)"
    counts = dict(db.rows(f"SELECT cluster, count(*) FROM fit, {labels} GROUP BY 1"))
    without = counts.pop(None, 0)
    assert counts == dict(db.rows("SELECT cluster, size FROM fit, ringkm_centers(model, 1)"))
    assert unassigned in (None, without)
    return without


def assert_labels_agree(db, window_function, rows_function, arguments):
    """The two functions repeat the fit. The row whose id is 0 is one that was left out."""
    source = "'SELECT id, v FROM t ORDER BY id'"

    assigned = db.rows(
        "SELECT id, ringkm_assign(v, model), ringkm_distance(v, model) FROM t, fit ORDER BY id"
    )
    for rows in (
        "t CROSS JOIN fit LEFT JOIN ringkm_nearest(v, model, 1) ON true",
        f"fit, ringkm_assign_rows({source}, model)",
        f"{rows_function}({source}, {arguments})",
    ):
        assert db.rows(f"SELECT id, cluster, distance FROM {rows} ORDER BY id") == assigned, rows
    windowed = db.rows(
        f"SELECT id, {window_function}(v, {arguments}) OVER (ORDER BY id) FROM t ORDER BY id"
    )
    assert windowed == [row[:2] for row in assigned]
    assert_sizes_are_counts(db, "t WHERE id > 0")
    assert db.value("SELECT min(size) FROM fit, ringkm_centers(model)") > 0


def assert_scores_agree(db, x, threshold=np.inf):
    """For a Euclidean model, with scikit-learn and NumPy."""
    distances = np.array([np.linalg.norm(x - center, axis=1) for center in db.centers("fit")]).T
    assigned = distances.min(axis=1) < threshold
    labels = distances[assigned].argmin(axis=1)
    nearest, second = np.sort(distances[assigned])[:, :2].T

    [score] = db.rows("SELECT (s).* FROM (SELECT ringkm_score(v, model) AS s FROM t, fit) scored")

    assert score[:2] == (len(x), (~assigned).sum())
    expected = [
        (nearest**2).sum(),
        davies_bouldin_score(x[assigned], labels),
        calinski_harabasz_score(x[assigned], labels),
        ((1 - nearest / second) * (np.bincount(labels)[labels] > 1)).mean(),
    ]
    assert_allclose(score[2:], expected, rtol=1e-7)
