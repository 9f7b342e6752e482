from audiotk.cli import main

main(prog_name="audiotk")
