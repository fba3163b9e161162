"""A participant over plain HTTP, sending what the task pages' script sends."""

import http.client
import re
from urllib.parse import urlencode


class Browser:
    def __init__(self, port, link):
        self._connection, self._link, self._cookie = (
            http.client.HTTPConnection("127.0.0.1", port, timeout=120),
            link,
            "",
        )
        self.html = ""

    def get(self):
        return self._request("GET", None)

    def post(self, form):
        return self._request("POST", urlencode(form))

    def form(self, option=0):
        """The page's first form, with the same option chosen throughout."""
        first = self.html.partition("</form>")[0]
        fields = dict(re.findall(r'name="(proof|action|page)" value="(\w+)"', first)[::-1])
        return fields | dict.fromkeys(re.findall(r'name="(u[\d-]+)"', first), str(option))

    def hang_up(self):
        self._connection.close()

    @property
    def headers(self):
        return {
            "Cookie": self._cookie,
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Requested-With": "fetch",
        }

    def _request(self, method, body):
        self._connection.request(method, self._link, body, self.headers)
        response = self._connection.getresponse()
        self.html = response.read().decode()
        assert response.status == 200, (response.status, self.html[:500])
        self._cookie = (response.getheader("Set-Cookie") or self._cookie).partition(";")[0]
        return self
