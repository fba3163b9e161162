import zipfile

import pytest

from tests.media_files import image, sound, zipped
from workflows import media, media_checks
from workflows.items import item_rows
from workflows.models import MediaContent, MediaFile, MediaPiece


@pytest.fixture
def url(project):
    return f"/api/projects/{project.pk}/media/"


def test_a_zip_is_stored_by_content_and_sending_it_again_changes_nothing(api, send, url):
    members = {"a/x.png": image(), "b/x.png": image(), "call.wav": sound(), "__MACOSX/._x.png": b"", "notes.txt": "hi"}
    receipt = send("media", {"all.zip": zipped(members)}).json()
    assert (receipt["added"], [file["name"] for file in receipt["skipped"]]) == (3, ["notes.txt"])
    assert send("media", {"all.zip": zipped(members)}).json()["unchanged"] == 3
    assert MediaContent.objects.count() == 2
    [call] = api.get(url, {"kind": "audio"}).json()["results"]
    assert (call["name"], call["seconds"], call["content_type"]) == ("call.wav", 1, "audio/wav")
    assert "different file" in send("media", {"call.wav": sound(2)}).json()["detail"]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP"])
def test_an_image_is_known_by_its_content(api, send, url, format):
    send("media", {"picture.html": image(format=format)})
    file = f"{url}{MediaFile.objects.get().pk}/"
    response = api.get(f"{file}content/", HTTP_ACCEPT="image/png")
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == (f"image/{format.lower()}", "nosniff")
    assert api.get(f"{file}thumbnail/").content[8:12] == b"WEBP"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<svg></svg>", "not an image"),
        (b"<!doctype html><p>Hello", "not an image"),
        (b"", "not an image"),
        (b"ID3 tags, explained", "audio is empty or damaged"),
        (image()[:200], "image is damaged"),
        (zipped({}), "no files"),
        (zipped({"a.png": image()})[:60], "zip is damaged"),
        (zipped({"a.png": image()}, zipfile.ZIP_BZIP2), "unusual compression"),
        *(
            (zipped({"ok.png": image(), name: image()}), "plain file name")
            for name in ("../a", "/a", "C:\\a", "a\\..\\b")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused(send, content, cause):
    response = send("media", {"a.png": content})
    assert (response.status_code, MediaContent.objects.count()) == (400, 0)
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("UPLOAD_FILES", 1, "at most 1 files"),
        ("_DIRECTORY_BYTES", 60, "lists over"),
        ("UPLOAD_BYTES", 1000, "unpacks to over"),
        ("FILE_BYTES", 100, "The file is over"),
        ("PIXELS", 1000, "pixels"),
    ],
)
def test_limits_are_kept(send, monkeypatch, limit, value, cause):
    monkeypatch.setattr(media_checks, limit, value)
    assert cause in send("media", {"a.zip": zipped({"a.png": image(), "b.png": image("red")})}).json()["detail"]
    assert not MediaContent.objects.exists()


def test_too_many_loose_files_are_told_to_come_as_a_zip(send):
    assert "Send a zip" in send("media", {f"{number}.png": b"x" for number in range(101)}).json()["detail"]


def test_ranges_cross_stored_pieces(api, send, url, monkeypatch):
    monkeypatch.setattr(media, "PIECE_BYTES", 1000)
    send("media", {"call.wav": (content := sound())})
    target = f"{url}{MediaFile.objects.get().pk}/content/"
    for header, status, expected in [
        ("bytes=990-3010", 206, content[990:3011]),
        ("bytes=8000-", 206, content[8000:]),
        ("bytes=-5", 206, content[-5:]),
        ("bytes=0-99999", 206, content),
        ("bytes=9-2", 200, content),
        ("", 200, content),
    ]:
        response = api.get(target, HTTP_RANGE=header)
        assert (response.status_code, response.getvalue()) == (status, expected)
        assert response["Content-Length"] == str(len(expected))
    assert api.get(target, HTTP_RANGE="bytes=1-2")["Content-Range"] == f"bytes 1-2/{len(content)}"
    assert api.get(target, HTTP_RANGE="bytes=99999-").status_code == 416
    assert api.get(target, HTTP_IF_NONE_MATCH=response["ETag"]).status_code == 304


def test_a_cell_finds_its_file_unless_the_name_is_in_doubt(project, send):
    send("media", {"a.zip": zipped(dict.fromkeys(["cats/1.png", "dogs/1.png", "dogs/e\u0301.png"], image()))})
    found = media.find_media(project.pk, ["cats\\1.png", "1.png", "é.png", "birds/é.png"])
    assert {cell: file.name for cell, file in found.items()} == {"cats\\1.png": "cats/1.png", "é.png": "dogs/é.png"}
    assert media.find_media(project.pk + 1, ["cats/1.png"]) == {}


def test_each_file_gets_one_item(project, api, send, url):
    send("media", {"a.png": image()})
    assert [api.post(f"{url}make-items/").json()["added"] for _ in range(2)] == [1, 0]
    send("media", {"b.png": image()})
    api.post(f"{url}make-items/")
    assert list(item_rows(project)) == [{"file": "a.png"}, {"file": "b.png"}]


def test_bytes_go_with_the_last_file_that_has_them(api, send, url, monkeypatch):
    monkeypatch.setattr(media, "PIECE_BYTES", 1000)
    send("media", {"a.wav": sound(), "b.wav": sound()})
    api.delete(f"{url}{MediaFile.objects.first().pk}/")
    assert api.get(f"{url}{MediaFile.objects.get().pk}/content/").getvalue() == sound()
    assert api.post(f"{url}delete/", {"all": True}, format="json").json() == {"deleted": 1}
    assert (MediaContent.objects.count(), MediaPiece.objects.count()) == (0, 0)
