"""Committed files and directories get the group, mode and ACL that they would inherit in the dataset."""

import errno
import os
import struct

import pytest

from disk import list_files

ACLS = ("system.posix_acl_access", "system.posix_acl_default")
ROWS = {"k": ["a", "a"], "j": [1, 1], "v": [1, 2]}
UMASK = 0o027


@pytest.fixture(autouse=True)
def umask():
    previous = os.umask(UMASK)
    yield
    os.umask(previous)


def share_with_a_group(directory):
    """Uses a group other than the process's own, if permitted."""
    others = [4242] if os.geteuid() == 0 else [group for group in os.getgroups() if group != os.getegid()]
    os.chown(directory, -1, others[0] if others else os.getegid())
    directory.chmod(0o2770)


def share_by_default_acl(directory):
    """As `setfacl -d -m u:$USER:rwx` does, in the kernel's own format."""
    owner, user, group, mask, other, nobody = 0x01, 0x02, 0x04, 0x10, 0x20, 0xFFFFFFFF
    entries = [
        (owner, 7, nobody),
        (user, 7, os.geteuid()),
        (group, 5, nobody),
        (mask, 7, nobody),
        (other, 0, nobody),
    ]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(directory, "system.posix_acl_default", acl)
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
        pytest.skip("the temporary directory's file system has no ACLs")


every_sharing = pytest.mark.parametrize("share", [share_with_a_group, share_by_default_acl])


def read_permissions(path):
    status = path.stat()
    acls = {name: os.getxattr(path, name) for name in os.listxattr(path) if name in ACLS}
    return oct(status.st_mode), status.st_gid, acls


def assert_inherited_permissions(path):
    reference = path.with_name("reference")
    make, remove = (
        (reference.mkdir, reference.rmdir) if path.is_dir() else (reference.touch, reference.unlink)
    )
    make()
    expected = read_permissions(reference)
    remove()
    assert read_permissions(path) == expected, path


def assert_all_inherited_permissions(top):
    assert list_files(top)
    for path in top.rglob("*"):
        assert_inherited_permissions(path)


def test_the_umask_decides_the_modes(hivize, hive):
    hivize.convert(ROWS, partition_by="k,j")
    assert {path.stat().st_mode & 0o777 for path in [hive, *hive.rglob("*")]} == {0o750, 0o640}


@every_sharing
def test_a_new_dataset_inherits_from_its_parent(hivize, hive, share):
    share(hive.parent)
    hivize.convert(ROWS, partition_by="k,j")
    assert_all_inherited_permissions(hive.parent)


@every_sharing
@pytest.mark.parametrize("shared", [".", "k=a"])
def test_new_partitions_inherit_from_the_directory_that_they_join(hivize, hive, share, shared):
    (hive / shared).mkdir(parents=True)
    share(hive / shared)
    hivize.convert(ROWS, partition_by="k,j")
    assert_all_inherited_permissions(hive / shared)


@every_sharing
def test_new_partitions_do_not_inherit_from_beside_the_dataset(hivize, hive, share):
    hive.mkdir()
    share(hive.parent)
    hivize.convert(ROWS, partition_by="k,j")
    assert_all_inherited_permissions(hive)


@every_sharing
@pytest.mark.parametrize(
    ("shared", "flags"),
    [
        ("k=a/j=1", {"if_exists": "replace"}),
        ("k=a/j=1", {"if_exists": "merge", "max_rows_per_file": 1}),
        (".", {"drop": True}),
    ],
    ids=["file", "partition", "dataset"],
)
def test_a_directory_keeps_its_permissions_when_its_data_is_replaced(hivize, hive, share, shared, flags):
    hivize.convert(ROWS, partition_by="k,j")
    share(hive / shared)
    before = read_permissions(hive / shared)
    hivize.convert(ROWS, partition_by="k,j", **flags)
    assert read_permissions(hive / shared) == before
    assert_all_inherited_permissions(hive / shared)
