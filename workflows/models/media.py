"""Images and audio, in the database so that a backup is one file. Only `workflows.media` writes these."""

from django.db import models

from workflows.models.projects import Project


class MediaContent(models.Model):
    """A file's bytes. Equal files share one."""

    hash = models.CharField(max_length=64, unique=True, null=True, help_text="Empty while it is written or removed.")  # noqa: DJ001
    size = models.PositiveIntegerField()
    content_type = models.CharField(max_length=40)
    width = models.PositiveIntegerField(null=True)
    height = models.PositiveIntegerField(null=True)
    seconds = models.FloatField(null=True)
    writing_since = models.DateTimeField(null=True)
    thumbnail = models.BinaryField(null=True, help_text="WebP.")

    def __str__(self) -> str:
        return self.hash or f"Content {self.pk}"

    @property
    def kind(self) -> str:
        return self.content_type.partition("/")[0]


class MediaPiece(models.Model):
    content = models.ForeignKey(MediaContent, models.CASCADE, related_name="pieces", db_index=False)
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["content", "number"], name="one_piece_per_number")]

    def __str__(self) -> str:
        return f"Piece {self.number}"


class MediaFile(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="media_files", db_index=False)
    name = models.CharField(max_length=255, help_text="With its folders, where it came in a zip.")
    base_name = models.CharField(max_length=255)
    content = models.ForeignKey(MediaContent, models.PROTECT, related_name="files")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_file_per_name")]
        indexes = [models.Index(fields=["project", "base_name"], name="files_by_base_name")]

    def __str__(self) -> str:
        return self.name
