"""Small images, sounds and zips, made on the spot."""

import io
import wave
import zipfile

from PIL import Image


def image(colour="teal", format="PNG", size=(640, 480)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, format)
    return file.getvalue()


def sound(seconds=1):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(sample % 251 for sample in range(8000 * seconds)))
    return file.getvalue()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
