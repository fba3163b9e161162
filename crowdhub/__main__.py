from crowdhub.cli import main

main()
