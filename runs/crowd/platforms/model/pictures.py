"""A project's uploaded images, as data URLs that any server reads."""

from base64 import b64encode
from io import BytesIO

from workflows.media import find_media, read_content

LONGEST_SIDE = 2048  # hosted models scale anything larger down themselves
LARGEST_UNCHANGED = 2_000_000  # bytes


def data_url(project_id: int, name: str) -> str | None:
    """None where the project has no such image."""
    from PIL import Image, ImageOps

    file = find_media(project_id, [name]).get(name)
    if file is None or file.content.kind != "image":
        return None
    data = b"".join(read_content(file.content, 0, file.content.size))
    with Image.open(BytesIO(data)) as image:
        format = image.format or ""
        is_small = max(image.size) <= LONGEST_SIDE and len(data) <= LARGEST_UNCHANGED
        # Browsers turn a photograph as its EXIF data say, and not every server does.
        if format not in ("PNG", "JPEG") or not is_small or image.getexif():
            format = "PNG" if image.has_transparency_data or (is_small and format != "JPEG") else "JPEG"
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGBA" if image.has_transparency_data else "RGB")
            upright.save(saved := BytesIO(), format, quality=90)
            data = saved.getvalue()
    return f"data:image/{format.lower()};base64,{b64encode(data).decode()}"
