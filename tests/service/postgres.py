"""A real PostgreSQL server, on a socket in a folder of its own."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.needs import postgres_folder


class Postgres:
    def __init__(self):
        self._folder, self._numbers = Path(tempfile.mkdtemp(prefix="sigverify-pg-")), itertools.count()
        self._user = "postgres" if os.getuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--auth=trust", "--username=bank", "--no-sync", "--encoding=UTF8", "--locale=C")
        self.start()

    def _run(self, program, *arguments):
        words = [postgres_folder() / program, "-D", self._folder / "data", *arguments]
        subprocess.run(words, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "-l", self._folder / "log", "-o", f"-k {self._folder} -h ''", "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def remove(self):
        self.crash()
        shutil.rmtree(self._folder)

    def new_database(self):
        import psycopg

        name = f"bank{next(self._numbers)}"
        with psycopg.connect(host=str(self._folder), user="bank", dbname="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://bank@/{name}?host={self._folder}"
