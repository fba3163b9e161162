from workflows.blocks.base import Context
from workflows.blocks.lambda_ import Lambda
from workflows.errors import BlockError
from workflows.values import Value

PY, JS = "python", "javascript"
ENDLESS = {PY: "while True: pass", JS: "while (true);"}


def block(code, language=PY):
    return Lambda(Lambda.Params(code=code, language=language))


def context(inputs=None, **options):
    return Context({name: Value.of(data) for name, data in (inputs or {}).items()}, **{"timeout": 60, **options})


def run(code, language=PY, inputs=None, **options):
    return block(code, language).run(context(inputs, **options)).data()


def failure(code, language=PY, inputs=None, **options):
    try:
        output = run(code, language, inputs, **options)
    except BlockError as error:
        return error
    raise AssertionError(f"The code gave {output!r} instead of failing.")
