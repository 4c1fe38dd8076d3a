from pytfjs.cli import main

main(prog_name="pytfjs")
