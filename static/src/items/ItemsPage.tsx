import { useEffect, useState } from "react";
import { api, errorMessage } from "../shared/api";
import { confirmAction } from "../shared/confirm";
import { DataTable } from "../shared/DataTable";
import { Icon } from "../shared/Icon";
import { toast } from "../shared/toast";
import { DropTarget, FileButton, SearchBox, toggled } from "./controls";
import { ItemDialog } from "./ItemDialog";
import { cellOf, counted, type Item, type Page, type Project, projectApi } from "./project";
import { UploadDialog } from "./UploadDialog";

export type ItemsData = { project: Project; extensions: string[]; encodings: [string, string][]; maxBytes: number };

const SHOWN_COLUMNS = 200;
const FORMATS = { csv: "CSV", xlsx: "Excel", json: "JSON" };

export function ItemsPage({ editable, ...data }: ItemsData & { editable: boolean }) {
  const [project, setProject] = useState(data.project);
  const [search, setSearch] = useState("");
  const [found, setFound] = useState<{ search: string; count: number } | null>(null);
  const [selected, setSelected] = useState<ReadonlySet<number>>(new Set());
  const [file, setFile] = useState<File | null>(null);
  const [opened, setOpened] = useState<Item | "new" | null>(null);
  const url = `${projectApi(project.id)}items/`;
  const complain = (error: unknown) => toast(errorMessage(error), "error");
  const refresh = () => api.get<Project>(projectApi(project.id)).then(setProject, complain);
  const list = (search: string, offset: number, limit: number) => api.get<Page<Item>>(`${url}?${new URLSearchParams({ search, offset: `${offset}`, limit: `${limit}` })}`);

  useEffect(() => {
    if (!search) return setFound(null);
    let isWanted = true;
    list(search, 0, 1).then(({ count }) => isWanted && setFound({ search, count }), complain);
    return () => void (isWanted = false);
  }, [search, project.items_revision]);

  async function loadRows(offset: number, limit: number) {
    const page = await list(found?.search ?? "", offset, limit);
    if (page.count !== (found?.count ?? project.item_count)) refresh(); // somebody else has been at work
    return page.results;
  }

  function finish() {
    setOpened(null);
    setFile(null);
    setSelected(new Set());
    refresh();
  }

  async function remove(ids?: number[]) {
    const what = ids ? counted(ids.length, "item") : `all ${counted(project.item_count, "item")}`;
    if (!(await confirmAction(`Delete ${what}? Runs keep the items that they started with.`, "Delete"))) return;
    try {
      const { deleted } = await api.post<{ deleted: number }>(`${url}delete/`, ids ? { ids } : { all: true, items_revision: project.items_revision });
      toast(`Deleted ${counted(deleted, "item")}.`, "success");
    } catch (error) {
      complain(error);
    }
    finish();
  }

  const takeFiles = (files: File[]) => (files.length > 1 ? complain("Drop one file at a time.") : setFile(files[0]));
  const adding = editable && (
    <>
      <button type="button" className="button" onClick={() => setOpened("new")}>
        <Icon name="plus" />
        Add item
      </button>
      <FileButton accept={data.extensions.join(",")} onFiles={takeFiles}>
        Upload a file
      </FileButton>
    </>
  );
  const columns = project.columns.slice(0, SHOWN_COLUMNS).map(({ name, kind }, _, all) => ({
    key: name,
    width: (kind === "number" || kind === "boolean") && all.some((each) => each.kind === "text") ? 140 : undefined,
    value: (item: Item) => cellOf(item.data, name),
  }));
  const total = counted(project.item_count, "item");

  return (
    <>
      {project.item_count === 0 ? (
        <div className={editable ? "dropzone empty" : "card empty"}>
          <Icon name="table" />
          <h2>No items yet</h2>
          <p>
            {editable
              ? "Drop a CSV, TSV, Excel, JSON or JSON Lines file here, with one row for each thing to judge. You will see a preview before anything is imported."
              : "An editor of this project can upload them."}
          </p>
          {editable && <div className="row">{adding}</div>}
        </div>
      ) : (
        <>
          <div className="row">
            <SearchBox label="Search items" onSearch={setSearch} />
            <p className="grow muted" role="status">
              {search !== (found?.search ?? "") ? "Searching…" : found ? `${found.count.toLocaleString()} of ${total}` : total}
              {project.columns.length > SHOWN_COLUMNS && `; the first ${SHOWN_COLUMNS} of ${counted(project.columns.length, "column")} are shown`}
            </p>
            {selected.size > 0 && (
              <button type="button" className="button danger" onClick={() => remove([...selected])}>
                <Icon name="trash-2" />
                Delete {selected.size.toLocaleString()} selected
              </button>
            )}
            <button type="button" className="button" popoverTarget="download-items">
              <Icon name="download" />
              Download
            </button>
            <div className="menu" id="download-items" popover="auto">
              {Object.entries(FORMATS).map(([format, label]) => (
                <a key={format} href={`${url}download/?as=${format}`}>
                  All items as {label}
                </a>
              ))}
            </div>
            {adding}
            {editable && (
              <button type="button" className="button icon-only" aria-label="Delete all items" title="Delete all items" onClick={() => remove()}>
                <Icon name="trash-2" />
              </button>
            )}
          </div>
          <div className="card flush items-table">
            <DataTable<Item>
              key={found?.search}
              label="Items"
              columns={columns}
              rowCount={found?.count ?? project.item_count}
              loadRows={loadRows}
              version={project.items_revision}
              onRowClick={setOpened}
              selection={editable ? { keys: selected, keyOf: (item) => item.id, onToggle: (item) => setSelected(toggled(selected, item.id)) } : undefined}
            />
          </div>
        </>
      )}
      <DropTarget label="Drop a file to preview its items" onFiles={editable && !file && !opened ? takeFiles : undefined} />
      {file && <UploadDialog {...data} url={`${projectApi(project.id)}uploads/`} file={file} onClose={() => (setFile(null), refresh())} onImported={finish} />}
      {opened && (
        <ItemDialog
          url={url}
          columns={project.columns}
          item={opened === "new" ? null : opened}
          editable={editable}
          onClose={() => (setOpened(null), refresh())}
          onSaved={() => (toast(opened === "new" ? "Added the item at the end." : "Saved.", "success"), finish())}
          onDelete={(id) => remove([id])}
        />
      )}
    </>
  );
}
