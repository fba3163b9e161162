"""Times the product map and the list of ready steps. Run with CROWDHUB_HOME set to an empty folder."""

import time

from crowdhub.startup import open_home


def main():
    open_home()
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from runs.models import Cluster
    from tests.lab import Lab, code

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create_superuser("admin"))

    def measure(name, url):
        client.get(url)
        with CaptureQueriesContext(connection) as queries:
            began = time.perf_counter()
            assert client.get(url).status_code == 200
            print(f"{name}: {(time.perf_counter() - began) * 1000:.0f} ms, {len(queries)} queries")

    for workflows, each in ((1, 10), (100, 2), (1, 5000)):
        lab = Lab()
        for number in range(workflows):
            lab.start(
                {f"b{n}": code("return 1", produces=f"{number} {n}", priority=n) for n in range(each)},
                name=f"Make {number}",
            )
        names = [f"{number} {n}" for number in range(workflows) for n in range(each)]
        lab.start({name: code("return 1", requires=name) for name in names}, name="Use")
        Cluster.objects.create(host="elsewhere", pid=1, workers=2, queues=["default"])
        measure(f"Map of {len(names)} products from {workflows} workflows", f"/api/projects/{lab.project.pk}/products/")
        measure("  their ready steps", f"/api/ready-steps/?project={lab.project.pk}&limit=1000")
        measure("  the workers page", "/workers/")
        lab.project.name = f"Lab {lab.project.pk}"
        lab.project.save()


if __name__ == "__main__":
    main()
