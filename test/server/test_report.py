"""ringkm_plot and ringkm_report: the pictures against SQL, and the page in a browser."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import psycopg
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from browser import Page, numbers, start_chromium
from database import MB, PARALLEL_SCAN, literal
from support import assert_holds_nothing, wait_for
from workloads import particles

KINDS = ("map", "sizes", "tree", "centers")
HOSTILE = "</title></script><img src=x onerror=alert(1)>&amp;'\"]]><!--{{data}}\\"


@pytest.fixture(scope="module")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium, tmp_path):
    page = Page(chromium, tmp_path / "report.html")
    yield page
    assert page.complaints() == []


def store(db, centers, sizes, table="fit", threshold=None, **options):
    """A model with just these centers and sizes. Its clusters are numbered 3, 6, 9 and so on."""
    if threshold:
        options["metric"] = "euclidean"
    clusters = [
        {"cluster": 3 * i + 3, "size": size, "weight": size, "cost": 0, "radius": 0, "center": c}
        for i, (c, size) in enumerate(zip(np.asarray(centers).tolist(), sizes, strict=True))
    ]
    model = {
        "format": 1,
        "method": "sequential" if threshold else "kmeans",
        "metric": "euclidean",
        "threshold": threshold,
        "clusters": len(clusters),
        "dims": len(centers[0]),
        "rows": sum(sizes),
        "skipped": 0,
        "cost": 0,
        "iterations": 1,
        "converged": True,
        "options": options,
        "centers": clusters,
    }
    db.store_model(table, "SELECT %s::ringkm_model", json.dumps(model))


def spectra(count, dims=450, seed=0):
    rng = np.random.default_rng(seed)
    return rng.lognormal(3, 1.5, (count, dims)).round(2) * (rng.random((count, dims)) < 0.06)


@pytest.fixture
def twenty(db):
    centers, sizes = spectra(20), [int(1.5**i) + 10 for i in range(20)]
    store(db, centers, sizes)
    return centers, np.array(sizes)


def report(db, arguments=""):
    return db.value(f"SELECT ringkm_report(model{arguments}) FROM fit")


def plot(db, kind, min_size=None):
    svg = db.value("SELECT ringkm_plot(model, %s, %s::bigint) FROM fit", kind, min_size)
    return ElementTree.fromstring(svg)


def members_by_step(db):
    """Positions in a model that store made."""
    members = {}
    tree = "SELECT step, left_node, right_node FROM fit, ringkm_tree(model) ORDER BY step"
    for step, *branches in db.rows(tree):
        members[step] = [m for b in branches for m in (members[-b] if b < 0 else [b // 3 - 1])]
    return members


def assert_shows(page, center, share=1e-3):
    tolerance = share * np.abs(center).max()
    np.testing.assert_allclose(page.spectrum(len(center)), center, rtol=0, atol=tolerance)


def map_as_read(page):
    dots = page.each("#map .dots circle", "[+e.dataset.n, e.cx.baseVal.value, e.cy.baseVal.value]")
    [moved] = page.attributes("#map .dots", "transform")
    x, y = (np.array(sorted(dots))[:, 1:] + numbers(moved or "0 0")).T
    return np.column_stack([page.axis("#map", "x")(x), page.axis("#map", "y")(y)])


def test_the_map_is_the_layout_zoomed_or_not_and_follows_an_anchor(db, page, twenty):
    centers, sizes = twenty
    store(db, centers[:12], sizes[11::-1].tolist(), table="earlier")
    maps = []
    for anchor in ("NULL", "(TABLE earlier)"):
        query = f"SELECT x, y FROM fit, ringkm_layout(model, anchor => {anchor}) ORDER BY cluster"
        maps.append(np.array(db.rows(query)))
        page.open(report(db, f", anchor => {anchor}"))
        np.testing.assert_allclose(map_as_read(page), maps[-1], atol=1e-3 * np.ptp(maps[-1]))
    assert not np.allclose(*maps, rtol=0.1)

    page.press("#map [title='Zoom in']")
    np.testing.assert_allclose(map_as_read(page), maps[-1], atol=1e-3 * np.ptp(maps[-1]))


def test_two_dimensions_are_their_own_map(db, page):
    centers = [[20, 900], [35, 52000], [61, 7000]]
    store(db, centers, [5, 6, 7], dim_names=["age", "spend"])
    page.open(report(db))

    np.testing.assert_allclose(map_as_read(page), centers, atol=30)
    assert {"age", "spend"} <= set(page.texts("#map text"))
    assert sorted(page.texts("#spectrum .peaks text")) == ["61", "7000"]


def test_larger_clusters_are_bluer_over_the_whole_range(db):
    sizes = [11 + i // 4 for i in range(300)] + [1000, 30_000, 317_786]
    store(db, spectra(len(sizes), 30), sizes)
    dots = plot(db, "map").findall(".//{*}circle")
    red = {sizes[int(dot.get("data-n")) // 3 - 1]: int(dot.get("fill")[1:3], 16) for dot in dots}
    by_size = [red[size] for size in sorted(red)]

    assert by_size == sorted(by_size, reverse=True)
    assert by_size[0] == 255
    assert red[317_786] < red[1000] < red[85] < 100 < red[48] < red[20]


@pytest.mark.parametrize(("least", "most"), [(0, 300_000), (1, 3), (995, 1020), (7, 2**44)])
def test_the_histogram_counts_every_cluster(db, least, most):
    drawn = np.geomspace(least + 1, most + 1, 400).round() - 1
    store(db, spectra(400, 3), drawn.astype(int).tolist())
    svg = plot(db, "sizes", 13)
    texts = {c: svg.findall(f".//{{*}}text[@class='{c}']") for c in ("bin", "count")}
    bins = [numbers(text.text.replace(",", "")) for text in texts["bin"]]
    counts = [int(text.text) for text in texts["count"]]

    assert counts == [((ends[0] <= drawn) & (drawn <= ends[-1])).sum() for ends in bins]
    assert sum(counts) == 400
    assert len(svg.findall(".//{*}g[@class='y-ticks']/{*}text")) >= 2


def test_a_click_on_a_cluster_shows_its_center(db, page, twenty):
    centers, sizes = twenty
    page.open(report(db))
    assert page.selection == "Cluster 60"

    for position, choose in {
        0: lambda: page.click(page.dot(3)),
        4: lambda: page.click(page.middle_of("#tree .leaves [data-n='15']")),
        17: lambda: page.press("#centers [data-n='54'] .frame"),
        16: lambda: page.press("#members [data-n='51']"),
        9: lambda: page.find("#find").send_keys("30", Keys.ENTER),
    }.items():
        choose()
        assert page.selection == f"Cluster {3 * position + 3}"
        assert page.find("#details").text.startswith(f"{sizes[position]:,} rows")
        assert_shows(page, centers[position])
        labelled = [int(label) - 1 for label in page.texts("#spectrum .peaks text")]
        assert labelled[0] == centers[position].argmax()
        assert len(labelled) >= 4
        assert np.all(np.diff(centers[position][labelled]) < 0)

    page.find("#find").send_keys("1", Keys.ENTER)
    assert page.selection == "Cluster 30"
    assert "No cluster" in page.find("#find").get_property("validationMessage")


@pytest.mark.parametrize("weighted", [True, False], ids=["sizes", "sizes of 0"])
def test_a_click_on_a_node_shows_the_mean_of_its_clusters(db, page, weighted):
    rng = np.random.default_rng(1)
    # Pairs of pairs of pairs, of 768 dense values with both signs.
    centers = sum(
        np.repeat(rng.normal(0, 2.0**-level, (2**level, 768)), 2 ** (3 - level), axis=0)
        for level in (1, 2, 3)
    )
    sizes = rng.integers(1, 1000, 8) * weighted
    store(db, centers, sizes.tolist())
    page.open(report(db))

    for step, members in members_by_step(db).items():
        page.click(page.node(step))
        assert page.selection == f"Node -{step}"
        assert_shows(page, np.average(centers[members], 0, sizes[members] if weighted else None))
        marked = page.attributes("#map .member", "data-n")
        assert sorted(int(number) // 3 - 1 for number in marked) == sorted(members)

    page.press("#smaller")
    assert page.selection in ("Node -5", "Node -6")
    page.press("#parent")
    assert page.selection == "Node -7"
    assert not page.find("#parent").is_enabled()


def test_zooming_dragging_and_pointing(db, page, twenty):
    centers, _ = twenty
    page.open(report(db))
    near, far = page.dot(3), page.dot(6)

    page.mouse(near, "double_click")
    np.testing.assert_allclose(page.dot(6) - page.dot(3), 2 * (far - near), atol=1)
    wheel = ActionChains(page.driver).key_down(Keys.CONTROL)
    wheel.scroll_from_origin(ScrollOrigin.from_viewport(*map(int, near)), 0, -40)
    wheel.key_up(Keys.CONTROL).perform()
    page.settle()
    assert np.linalg.norm(page.dot(6) - page.dot(3)) > 2.5 * np.linalg.norm(far - near)

    middle = page.middle_of("#map .frame")
    page.drag(page.dot(3), (page.dot(3) + middle) / 2)
    assert np.linalg.norm(page.dot(3) - middle) < np.linalg.norm(near - middle) - 5
    page.mouse(page.dot(3) + 2)
    assert page.find("#tip").text.startswith("Cluster 3\n11 rows")
    page.press("#map [title='Show all']")
    np.testing.assert_allclose(page.dot(3), near, atol=0.1)

    across = page.middle_of("#spectrum .frame")
    page.drag(across, across + np.array([150, 0]))
    shown = page.spectrum(450)
    first, last = np.flatnonzero(shown)[[0, -1]]
    assert 220 < first < last < 310
    np.testing.assert_allclose(shown[first:last], centers[0][first:last], atol=1e-3 * shown.max())


def test_a_later_snapshot_keeps_the_selection_and_the_view(db, page, twenty):
    centers, sizes = twenty
    store(db, centers[:15], sizes[:15].tolist(), table="earlier")
    page.open(db.value("SELECT ringkm_report(model) FROM earlier"))
    page.click(page.dot(9))
    page.press("#tree [title='Zoom in']")
    across = page.middle_of("#spectrum .frame")
    page.drag(across, across + np.array([200, 0]))
    page.driver.execute_script("scrollTo(0, 120)")

    def view():
        zoom, ticks = page.attributes(".drawing", "transform"), page.texts("#spectrum .x-ticks")
        return page.selection, zoom, ticks, page.driver.execute_script("return scrollY")

    before = view()
    page.open(report(db))
    assert view() == before
    assert (before[0], before[3]) == ("Cluster 9", 120)
    assert "scale(2)" in before[1][0]

    page.press("#parent")
    node = page.selection
    # A snapshot with nothing to show must not make the page forget.
    page.open(report(db, ", min_size => 1000000"))
    page.open(report(db))
    assert page.selection == node

    store(db, centers[:1], [5])
    page.open(report(db))
    assert page.selection == "Cluster 3"


def test_a_snapshot_of_a_running_fit(db, other, page):
    db.load("t", particles(2000, 0))
    endless = literal({"init": "kmeans++", "restarts": 1000})
    with ThreadPoolExecutor(1) as pool:
        fit = pool.submit(db.rows, f"SELECT ringkm_cluster(v, 200, {endless}) FROM t")
        try:
            begun = "SELECT count(*) FROM ringkm_progress WHERE pid = %s AND iteration > 0"
            wait_for(lambda: other.value(begun, db.pid))
            html = other.value("SELECT ringkm_report(ringkm_peek(%s))", db.pid)
        finally:
            db.connection.cancel()
        assert isinstance(fit.exception(), psycopg.errors.QueryCanceled)
    page.open(html)

    assert page.texts("#summary li") == ["2,000 rows", "200 clusters", "Not converged"]
    assert len(page.texts("#map .dots circle")) == 200


def test_two_polarities_with_names(db, page):
    center = np.zeros(201)
    center[[100 - 97, 100 - 62, 100 + 23, 100 + 39]] = [0.8, 0.6, 0.28, 0.96]
    names = [str(mz) for mz in range(-100, 101)]
    store(db, [center], [50], unit_length=True, split_at=101, dim_names=names)
    page.open(report(db))

    for figure in ("#spectrum", "#centers"):
        assert page.texts(f"{figure} .peaks text") == ["39", "-97", "-62", "23"]
        assert {"-100", "0", "100"} <= set(page.texts(f"{figure} .x-ticks text"))
        to_mz = page.axis(figure, "x")
        parts = [numbers(path)[::3] for path in page.attributes(f"{figure} .sticks", "d")]
        assert np.rint(to_mz(np.array(parts))).tolist() == [[-97, -62], [23, 39]]
        assert len(set(page.attributes(f"{figure} .sticks", "stroke"))) == 2


def test_no_significant_cluster(db, page):
    store(db, spectra(30), [3] * 30, threshold=0.3)
    page.open(report(db))

    assert page.texts("#summary li") == ["90 rows", "30 clusters", "0 significant"]
    assert "No cluster has 11 rows or more." in page.texts("#map text")
    assert page.texts("#sizes .count") == ["30"]
    assert not page.find("#selection").is_displayed()


ODD_CENTERS = {
    "one value": [[7]],
    "one dimension": [[-1], [2], [9]],
    "all zero": np.zeros((3, 20)),
    "all alike": np.ones((120, 2)),
    "huge": 1e100 * np.sign(spectra(5, 40) - 1),
    "tiny": 5e-324 * np.rint(spectra(5, 40)),
    "tiny plane": [[0, 0], [5e-324, 1e-310]],
    "far off": 1e15 + np.array([[0, 0], [0.25, 0], [0.5, 0.125]]),
    "longest": np.random.default_rng(0).integers(-9, 9, (2, 65535)),
}


@pytest.mark.parametrize("name", ODD_CENTERS)
def test_odd_models_give_sound_pictures(db, page, name):
    centers = ODD_CENTERS[name]
    store(db, centers, list(range(len(centers))))
    for kind in KINDS:
        svg = plot(db, kind)
        text = ElementTree.tostring(svg, encoding="unicode")
        assert not re.search("NaN|Infinity", text)
        assert len(text) < 200_000
        places = [float(dot.get(at)) for dot in svg.findall(".//{*}circle") for at in ("cx", "cy")]
        assert all(0 < place < 600 for place in places)

    page.open(report(db))
    page.press("#map [title='Zoom in']")
    page.press("#tree [title='Zoom in']")
    assert page.selection == f"Cluster {3 * len(centers)}"
    assert not re.search("NaN|Infinity", "".join(page.each("figure, #about", "e.outerHTML")))


@pytest.mark.parametrize("dims", [2, 30])
def test_titles_and_names_stay_text(db, page, dims):
    names = [f"<b>&\x01\U0001f9ea{i}" for i in range(dims - 1)] + [HOSTILE[:55]]
    store(db, [np.arange(dims), np.arange(dims) ** 3], [1, 2], dim_names=names)
    page.open(db.value("SELECT ringkm_report(model, %s) FROM fit", HOSTILE))

    assert page.driver.title == page.find("h1").text == HOSTILE
    assert page.texts("#names li") == [name.replace("\x01", "\ufffd") for name in names]
    assert page.texts("#members td:last-child")[0].startswith(names[-1])
    assert len(page.texts("script")) == 2
    assert page.texts("img, figure b, td b") == []
    assert "<b>&\ufffd\U0001f9ea0" in "".join(plot(db, "centers").itertext())


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("LATIN1", "Größe µm"), ("WIN1251", "масса"), ("EUC_JP", "質量"), ("SQL_ASCII", "Größe 質量")],
)
def test_text_survives_the_servers_encoding(other, page, encoding, text):
    other.rows(f"CREATE DATABASE encoded TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
    try:
        with psycopg.connect(dbname="encoded", client_encoding="UTF8") as connection:
            connection.execute("CREATE EXTENSION ringkm")
            model = "ringkm_from_centers('{{1}}', ringkm_options(dim_names => ARRAY[%s]))"
            [html] = connection.execute(f"SELECT ringkm_report({model}, %s)", [text] * 2).fetchone()
    finally:
        other.rows("DROP DATABASE encoded (FORCE)")
    page.open(html)

    assert page.driver.title == text
    assert page.texts("#spectrum .x-ticks text") == [text]


def test_a_saved_picture_is_the_plot(db, page, twenty, tmp_path):
    page.open(report(db))
    saving = {"behavior": "allow", "downloadPath": str(tmp_path)}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    page.press("#map [title='Zoom in']")
    page.press("#map [title='Save as SVG']")
    saved = tmp_path / "ringkm-map.svg"
    wait_for(lambda: saved.exists() and saved.stat().st_size > 0)

    plotted = db.value("SELECT ringkm_plot(model, 'map') FROM fit")
    assert ElementTree.canonicalize(from_file=saved) == ElementTree.canonicalize(plotted)


def test_5000_spectra_make_a_small_page_that_is_still_accurate(db, page):
    centers = next(particles(5000, 0))
    sizes = 11 + 100_000 // np.arange(1, 5001)
    store(db, centers, sizes.tolist())
    html = report(db)
    page.open(html)

    assert len(html) < 3 * MB
    page.click(page.dot(6))
    assert page.selection == "Cluster 6"
    [bar] = page.attributes("#tree .leaves [data-n='3']", "d")
    page.click(page.on_screen("#tree .drawing", *numbers(bar)[2:]))
    assert page.selection == "Cluster 3"

    for _ in range(3):
        page.press("#map [title='Zoom in']")
    page.find("#find").send_keys("15000", Keys.ENTER)
    page.settle()
    assert_shows(page, centers[-1])
    assert np.abs(page.dot(15000) - page.middle_of("#map .frame")).max() < 280
    page.driver.execute_script("choose(nodes[nodes.length - 1])")
    assert_shows(page, np.average(centers, 0, sizes), share=2e-3)


def test_366000_clusters_are_cut_to_the_largest_and_can_be_cancelled(db):
    head = {"format": 1, "method": "kmeans", "metric": "euclidean", "clusters": 366_000, "dims": 3}
    head |= {"rows": 2**40, "skipped": 0, "cost": 0, "iterations": 1, "converged": True}
    cluster = """format('{"cluster": %%s, "size": %%s, "weight": 1, "cost": 0, "radius": 0,
                          "center": [%%s, %%s, %%s]}', i, i, i %% 101, i %% 103, i %% 107)"""
    db.store_model(
        "fit",
        f"""SELECT (%s || ', "options": {{}}, "centers": [' || string_agg({cluster}, ',') || ']}}')
            ::ringkm_model FROM generate_series(1, 366000) i""",
        json.dumps(head)[:-1],
    )
    html = report(db, ", anchor => model")

    assert len(html) < 3 * MB
    assert "The 8,000 largest of 366,000 clusters" in html
    assert {int(n) for n in re.findall(r"data-n='(\d+)'", html)} == set(range(358_001, 366_001))

    began = time.monotonic()
    with db.using({"statement_timeout": 100}), pytest.raises(psycopg.errors.QueryCanceled):
        report(db)
    assert time.monotonic() - began < 2
    assert_holds_nothing(db)


@pytest.mark.parametrize("call", ["ringkm_report(model)", "ringkm_plot(model, 'tree')"])
def test_parallel_workers_draw_nothing(db, call):
    """Each would have threads and a memory limit of its own."""
    db.store_model("fit", "SELECT ringkm_from_centers('{{1},{2}}') FROM generate_series(1, 1000)")
    db.set(PARALLEL_SCAN)
    [top] = db.value(f"EXPLAIN (VERBOSE, FORMAT json) SELECT {call} FROM fit")
    assert "ringkm_" not in json.dumps(top["Plan"].get("Plans"))
