"""Write a commented conf/data/NAME.yaml for a table or a folder. Ids and likely leaks are commented out.

examples:
  mmtrain init photos --name photos
  mmtrain init reviews.csv --name reviews --target stars
  mmtrain init houses.txt --name houses --target price 'header=[rooms,area,zip,price]'
"""

from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("init", __doc__)
    parser.add_argument("path", metavar="PATH", help="a table, a folder of class folders, or one of images and masks")
    parser.add_argument("options", nargs="*", default=[], metavar="KEY=VALUE", help="the source's, as encoding=cp1252")
    parser.add_argument("--name", required=True, help="what to call the data, as in data=NAME")
    parser.add_argument("--target", action="append", default=[], metavar="COLUMN", help="what to predict; repeatable")
    given = parser.parse_intermixed_args(arguments)
    from mmtrain.survey.init import write_config

    write_config(given.path, given.name, given.target, given.options)
    return 0
