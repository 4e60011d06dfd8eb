//! What a machine that can start no sandbox, such as a Mac, still does for a task that works elsewhere.

use crate::rig::{Rig, TASK, sh};

#[tokio::test]
async fn a_task_whose_worktree_is_absent_is_saved_read_and_cleared_with_no_sandbox() {
    let mut rig = Rig::new();
    let workspace = rig.worktree().await;
    sh(&workspace, "echo x > note.txt").await;
    workspace.close().await;
    let checkpoint = rig.checkpoint().await;
    rig.remove_worktree().await;

    rig.world.env.insert("PATH".into(), rig.world.home.display().to_string());
    let (sandboxes, logged) = (rig.local(), rig.log.events.lock().unwrap().len());
    assert!(sandboxes.self_test().await.is_err());
    assert!(!sandboxes.checkpoint(TASK, rig.log).await.unwrap());
    assert_eq!(sandboxes.current_files(&rig.work(TASK).unwrap()).await.unwrap(), Some(checkpoint));
    rig.remove_worktree().await;
    assert_eq!(rig.log.events.lock().unwrap().len(), logged);
}
