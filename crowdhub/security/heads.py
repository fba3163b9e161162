"""uvicorn's fast HTTP parser keeps headers in memory for as long as they come."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from crowdhub.telemetry.middleware import note_refusal

HEAD_BYTES = 2**16


class BoundedHeads(HttpToolsProtocol):
    """Counts what arrives while a request's address and headers are unfinished."""

    _head_bytes: int | None = 0  # None while a body is read

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes and self._head_bytes > HEAD_BYTES and not self.transport.is_closing():
            reason = f"The address and headers are over {HEAD_BYTES // 1024} KB. Send data in the body."
            note_refusal("pages", 400, reason)
            self.send_400_response(reason)

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()
