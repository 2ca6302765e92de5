import { guardLeaving } from "../state/leave-guard";
import { isOpen, UploadQueue } from "./upload-queue";

/** The page's uploads. They go on whatever it shows. */
export const uploads = new UploadQueue();

uploads.all.subscribe((all) => guardLeaving(uploads, all.some(isOpen)));
