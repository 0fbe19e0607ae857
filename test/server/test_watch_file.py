"""ringkm-watch replaces its page without changing who may read it."""

import os
import struct
import subprocess

import pytest


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


def draw_over(page):
    """Returns its owner, group and mode afterwards."""
    command = ["ringkm-watch", "-o", page, "-c", "SELECT ringkm_from_centers('{{1},{2}}')"]
    subprocess.run(command, check=True, timeout=30, umask=0o022)
    assert 'id="map"' in page.read_text()
    after = page.stat()
    return after.st_uid, after.st_gid, after.st_mode & 0o777


def test_a_private_page_stays_private(page):
    page.touch(0o600)
    assert draw_over(page)[2] == 0o600


@pytest.mark.parametrize("mode", [0o640, 0o664])
def test_a_page_keeps_its_owner_group_and_mode(page, mode):
    groups = {4242} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not groups:
        pytest.skip("this user has only one group")
    owner, group = os.geteuid() or 4243, groups.pop()
    page.touch()
    os.chown(page, owner, group)
    page.chmod(mode)
    assert draw_over(page) == (owner, group, mode)


@pytest.mark.parametrize("of_directory", [False, True])
def test_a_page_keeps_its_access_control_list_and_gains_none(page, of_directory):
    name = "system.posix_acl_access"
    page.touch(0o640)
    # Tag, rights and id: the owner, user 4243, the group, the mask and others.
    entries = [(1, 6, -1), (2, 4, 4243), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    target = (page.parent, "system.posix_acl_default") if of_directory else (page, name)
    try:
        os.setxattr(*target, rights)
    except OSError:
        pytest.skip("this file system has no access control lists")
    draw_over(page)
    kept = os.getxattr(page, name) if name in os.listxattr(page) else None
    assert kept == (None if of_directory else rights)
