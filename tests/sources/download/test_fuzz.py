"""Damaged addresses and pages give an answer or a message. Nothing here opens a connection."""

import random
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from tests.sources.download.test_download import FORM, QUOTA
from tfzoo import TfzooError
from tfzoo.pipeline.job import name_of
from tfzoo.sources.download import checksums
from tfzoo.sources.download.addresses import local_path, public
from tfzoo.sources.download.transfer import _link_in, direct_address

PIECES = [*'/:?&=#@[]%.\\ "<>\n\té\u2100', "%00", "%2F", "../", "id=", "/d/", "://", "x" * 300]


def mutants(text, count=1000):
    rng = random.Random(0)
    for _ in range(count):
        mutant = text
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(mutant) + 1)
            mutant = mutant[:at] + rng.choice(["", *PIECES]) + mutant[at + rng.choice([0, 1, 8]) :]
        yield mutant


@pytest.mark.parametrize(
    "address",
    [
        "https://drive.google.com/file/d/1a-B_c/view?usp=sharing&resourcekey=0-x",
        "https://drive.usercontent.google.com/download?id=1a-B_c&export=download",
        "https://name:word@example.org:8080/a/net.tar.gz",
        "file:///runs/net/model.ckpt-5",
    ],
)
def test_an_address(address):
    for mutant in mutants(address):
        with suppress(TfzooError):
            name = name_of(mutant)
            assert name.strip(".")
            assert "/" not in name
            if local_path(mutant) is None and (direct := direct_address(mutant)) != mutant:
                assert urlsplit(direct)[:3] == ("https", "drive.google.com", "/uc")


def test_no_password_is_made_public():
    for password in mutants("hunter2", 300):
        if not set(password) & set('/" \n\t'):  # these end the host, or the URL
            assert public(f"https://me:{password}@example.org/a@b") == "https://example.org/a@b"


@pytest.mark.parametrize("page", [FORM.format("https://example.org/download"), QUOTA.decode()])
def test_a_confirmation_page(page):
    for mutant in mutants(page):
        with suppress(TfzooError):
            assert isinstance(_link_in(mutant), str)


def test_a_checksum():
    for mutant in mutants("sha1:" + "ab" * 20):
        with suppress(TfzooError):
            assert checksums.parse(mutant) == "sha1:" + "ab" * 20
