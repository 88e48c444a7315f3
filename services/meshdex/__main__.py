from meshdex.cli import main

main()
