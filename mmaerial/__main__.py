from mmaerial.cli.main import main

main()
