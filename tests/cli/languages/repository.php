<?php
// Keeps about 40 MiB of rows.
class Repository {
	public static array $rows = [];

	public static function find(int $id): void {
		for ($i = 0; $i < 100; $i++)
			self::$rows[$id][] = ['id' => $i, 'note' => "order $id/$i"];
	}
}

for ($id = 0; $id < 1000; $id++)
	Repository::find($id);
echo memory_get_usage(true) >> 10, "\n";
