"""What may be stored as media: files' names, zip archives, and whether content is an image, audio or video."""

import io
import re
import shutil
import stat
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from workflows.errors import Refusal
from workflows.tables.limits import MEGABYTE
from workflows.tables.table import quoted

FILE_BYTES = 100 * MEGABYTE
UPLOAD_BYTES = 2048 * MEGABYTE  # as sent, and again once unpacked
UPLOAD_FILES = 10_000
NAME_CHARACTERS = 255
PIXELS = 64_000_000
THUMBNAIL = (320, 320)
_DIRECTORY_BYTES = 8 * MEGABYTE

_IMAGES = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP")
_AUDIO = {"mp3": "audio/mpeg", "wav": "audio/wav", "ogg": "audio/ogg", "flac": "audio/flac", "m4a": "audio/mp4"}
_VIDEO = {"mp4": "video/mp4", "m4v": "video/mp4", "webm": "video/webm"}  # those that every browser plays
_TYPES = "Use PNG, JPEG, GIF, WebP, AVIF, BMP, MP3, WAV, Ogg, FLAC, M4A, MP4 or WebM."
_UNSAFE_NAME = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.{0,2}(/|$)|[\x00-\x1f\x7f]")
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\._|\.DS_Store$|Thumbs\.db$|desktop\.ini$)")
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


@dataclass(frozen=True)
class Incoming:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]


class GuardedZip(io.FileIO):
    """zipfile reads an archive's whole directory at once, and builds an object for each entry."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _DIRECTORY_BYTES:
            raise Refusal(f"The zip lists over {UPLOAD_FILES:,} files. Split it into several.")
        return super().read(size)


def normal_name(name: str) -> str:
    """macOS spells accents apart from their letters, and Windows has backslashes."""
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./")


@contextmanager
def files_in(name: str, path: Path) -> Iterator[list[Incoming]]:
    """The file itself or, for a zip, its members."""
    with GuardedZip(path) as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            yield [Incoming(_checked_name(name), path.stat().st_size, partial(_opened, path))]
            return
        try:
            archive = zipfile.ZipFile(file)
        except (*ZIP_FAULTS, OSError):
            raise Refusal(f"{name}: The zip is damaged. Make it again.") from None
        yield [
            Incoming(_checked_name(_member_name(member)), member.file_size, partial(_unpacked, archive, member))
            for member in archive.infolist()
            if not (member.filename.endswith(("/", "\\")) or _CLUTTER.search(member.filename))
        ]


def check_totals(files: list[Incoming]) -> None:
    """zipfile never gives more of a member than its stated size, so those sizes can be trusted."""
    if not files:
        raise Refusal("There are no files in this upload. Choose images, audio, video or a zip of them.")
    if len(files) > UPLOAD_FILES:
        raise Refusal(f"An upload holds at most {UPLOAD_FILES:,} files. Split it into several.")
    if sum(file.size for file in files) > UPLOAD_BYTES:
        raise Refusal(f"The upload unpacks to over {UPLOAD_BYTES // MEGABYTE:,} MB. Split it into several.")


def describe(file: IO[bytes]) -> dict[str, Any]:
    """A `MediaContent`'s fields, judged by the bytes alone."""
    import filetype
    from PIL import Image, ImageOps

    file.seek(0)
    head = file.read(8192)
    audio, video = filetype.audio_match(head), filetype.video_match(head)
    file.seek(0)
    if audio and audio.extension in _AUDIO:
        return {"content_type": _AUDIO[audio.extension], "seconds": _duration(file)}
    if video and video.extension in _VIDEO and not filetype.is_image(head):
        return {"content_type": _VIDEO[video.extension]}
    try:
        with Image.open(file, formats=_IMAGES) as image:
            width, height = image.size
            if width * height > PIXELS:
                raise Image.DecompressionBombError
            content_type = "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
            image.thumbnail(THUMBNAIL)
            thumbnail = io.BytesIO()
            ImageOps.exif_transpose(image).convert("RGBA").save(thumbnail, "WEBP", quality=75, method=1)
    except Image.UnidentifiedImageError:
        raise Refusal(f"This is not an image, audio or video that can be stored. {_TYPES}") from None
    except Image.DecompressionBombError:
        raise Refusal(f"The image has over {PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise Refusal("The image is damaged. Save it again.") from None
    return {"content_type": content_type, "width": width, "height": height, "thumbnail": thumbnail.getvalue()}


def _duration(file: Any) -> float:
    from tinytag import TinyTag, TinyTagException

    try:
        seconds = TinyTag.get(file_obj=file, tags=False).duration
    except TinyTagException:
        seconds = None
    if not seconds:
        raise Refusal("The audio is empty or damaged. Save it again.")
    return seconds


def _checked_name(name: str) -> str:
    name = normal_name(name)
    if _UNSAFE_NAME.search(name) or len(name) > NAME_CHARACTERS:
        remedy = f"Use up to {NAME_CHARACTERS} characters, with no “..” or leading /."
        raise Refusal(f"{quoted(name)} is not a plain file name. {remedy}")
    return name


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS and many Unix tools write UTF-8 names without setting the flag that says so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _opened(path: Path) -> IO[bytes]:
    return path.open("rb")


@contextmanager
def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    if stat.S_ISLNK(member.external_attr >> 16):
        raise Refusal("This is a link. Put the file itself in the zip.")
    # zipfile unpacks the other methods with no bound on memory.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal("This has a password or an unusual compression. Make an ordinary zip.")
    with tempfile.SpooledTemporaryFile(4 * MEGABYTE) as copy:
        try:
            with archive.open(member) as packed:
                shutil.copyfileobj(packed, copy)
        except ZIP_FAULTS:
            raise Refusal("This part of the zip is damaged. Make the zip again.") from None
        copy.seek(0)
        yield copy
