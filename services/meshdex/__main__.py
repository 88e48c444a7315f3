from meshdex.cli import run

run()
